file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(reclaim_command ${cli_sources})
target_link_libraries(reclaim_command PRIVATE reclaim)
target_compile_definitions(reclaim_command PRIVATE RC_VERSION="${PROJECT_VERSION}")
target_link_options(reclaim_command PRIVATE ${system_command_options})
set_target_properties(reclaim_command PROPERTIES OUTPUT_NAME reclaim)

if(RECLAIM_IN_PLACE)
  set_target_properties(reclaim_command PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/reclaim/bin)
  return()
elseif(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(data ${SKBUILD_DATA_DIR}/share)
  set(manuals ${data}/man)
  install(TARGETS reclaim_command DESTINATION reclaim/bin) # for `python -m reclaim`
else()
  include(GNUInstallDirs)
  set(programs ${CMAKE_INSTALL_BINDIR})
  set(data ${CMAKE_INSTALL_DATADIR})
  set(manuals ${CMAKE_INSTALL_MANDIR})
endif()
install(TARGETS reclaim_command DESTINATION ${programs})

# The executable writes these from the table that its --help comes from.
function(install_output file folder)
  add_custom_command(TARGET reclaim_command POST_BUILD BYPRODUCTS ${file}
    COMMAND reclaim_command ${ARGN} > ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  install_output(reclaim.1 ${manuals}/man1 manual)
  install_output(reclaim.bash ${data}/bash-completion/completions completion bash)
  install_output(_reclaim ${data}/zsh/site-functions completion zsh)
  install_output(reclaim.fish ${data}/fish/vendor_completions.d completion fish)
endif()
