find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

# The tests here run on every system, and those in a folder on the systems that it is named for.
set(family posix)
if(WIN32)
  set(family windows)
endif()

add_library(support STATIC ${family}/support.c)
target_include_directories(support PUBLIC .)
target_include_directories(support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(support PUBLIC reclaim ${CMOCKA_LIBRARY})

file(GLOB tests CONFIGURE_DEPENDS test_*.c ${family}/test_*.c ${system}/test_*.c)
list(REMOVE_DUPLICATES tests)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 ENVIRONMENT TSAN_OPTIONS=die_after_fork=0)
endforeach()

# What else the tests of one system need.
include(${system}/targets.cmake OPTIONAL)

# tests/python/test_c_library.py builds these against an installed copy. This is for the linter.
file(GLOB users CONFIGURE_DEPENDS users/*.c)
add_library(users OBJECT EXCLUDE_FROM_ALL ${users})
target_link_libraries(users PRIVATE reclaim)
