# The libraries for test_imports.c. Each system sets the options of each kind.
foreach(kind lazy sealed direct)
  add_library(importer_${kind} MODULE posix/importer.c)
  set_target_properties(importer_${kind} PROPERTIES C_VISIBILITY_PRESET default)
  target_link_options(importer_${kind} PRIVATE ${${kind}_options})
  add_dependencies(test_imports importer_${kind})
endforeach()
target_compile_definitions(importer_direct PRIVATE BY_ADDRESS)
target_compile_definitions(test_imports PRIVATE IMPORTERS="${CMAKE_CURRENT_BINARY_DIR}")
