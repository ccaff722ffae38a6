# One importer for each way that a linker can lay out an import.
set(lazy_options -Wl,-z,lazy)
set(sealed_options -Wl,-z,now -Wl,-z,relro)
set(direct_options -Wl,-z,now -Wl,-z,relro)
foreach(kind lazy sealed direct)
  add_library(importer_${kind} MODULE linux/importer.c)
  set_target_properties(importer_${kind} PROPERTIES C_VISIBILITY_PRESET default)
  target_link_options(importer_${kind} PRIVATE ${${kind}_options})
  add_dependencies(test_imports importer_${kind})
endforeach()
target_compile_options(importer_direct PRIVATE -fno-plt)
target_compile_definitions(test_imports PRIVATE IMPORTERS="${CMAKE_CURRENT_BINARY_DIR}")

add_subdirectory(starved)
