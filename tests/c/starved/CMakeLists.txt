# Each allocation fails in turn. The linker sends the library's calls to famine.c, and the command's
# main() is called in a fork. The address sanitizer finds what a failure leaks.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_starved EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:reclaim_command>)
target_link_libraries(test_starved PRIVATE support)
foreach(function main malloc calloc realloc opendir pthread_create)
  target_link_options(test_starved PRIVATE LINKER:--wrap=${function})
endforeach()

if(RECLAIM_SANITIZE MATCHES address)
  set_target_properties(test_starved PROPERTIES EXCLUDE_FROM_ALL OFF)
  add_test(NAME test_starved COMMAND test_starved)
  set_tests_properties(test_starved PROPERTIES TIMEOUT 300)
endif()
