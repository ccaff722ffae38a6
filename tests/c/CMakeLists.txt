find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

add_library(support STATIC support.c)
target_include_directories(support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(support PUBLIC reclaim ${CMOCKA_LIBRARY})

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 ENVIRONMENT TSAN_OPTIONS=die_after_fork=0)
endforeach()

# One importer for each way that a linker can lay out an import.
set(lazy_options -Wl,-z,lazy)
set(sealed_options -Wl,-z,now -Wl,-z,relro)
set(direct_options -Wl,-z,now -Wl,-z,relro)
foreach(kind lazy sealed direct)
  add_library(importer_${kind} MODULE importer.c)
  set_target_properties(importer_${kind} PROPERTIES C_VISIBILITY_PRESET default)
  target_link_options(importer_${kind} PRIVATE ${${kind}_options})
  add_dependencies(test_imports importer_${kind})
endforeach()
target_compile_options(importer_direct PRIVATE -fno-plt)
target_compile_definitions(test_imports PRIVATE IMPORTERS="${CMAKE_CURRENT_BINARY_DIR}")

# tests/python/test_c_library.py builds these against an installed copy. This is for the linter.
file(GLOB users CONFIGURE_DEPENDS users/*.c)
add_library(users OBJECT EXCLUDE_FROM_ALL ${users})
target_link_libraries(users PRIVATE reclaim)
