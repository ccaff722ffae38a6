# The shared library, and all that `cmake --install` gives a C or Fortran program.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Only the files that define public functions are compiled again, to export them. The rest comes
# from the archive, where every name is hidden: a plug-in that links the archive exports none.
file(GLOB public_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(reclaim_shared SHARED ${public_sources} src/base/status.c src/meter/scope.c)
target_compile_definitions(reclaim_shared PRIVATE RC_BUILDING_SHARED)
target_include_directories(reclaim_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(reclaim_shared PRIVATE reclaim)
target_link_options(reclaim_shared PRIVATE ${system_library_options})
set_target_properties(reclaim_shared PROPERTIES
  OUTPUT_NAME reclaim EXPORT_NAME reclaim VERSION ${PROJECT_VERSION} SOVERSION 0
  EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(reclaim PROPERTIES EXPORT_NAME static)
add_library(reclaim::reclaim ALIAS reclaim_shared)
add_library(reclaim::static ALIAS reclaim)

install(TARGETS reclaim reclaim_shared EXPORT reclaim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/reclaim.h include/reclaim.f90 TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/reclaim)
install(EXPORT reclaim NAMESPACE reclaim:: FILE reclaim-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/reclaim-config.cmake.in reclaim-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(reclaim-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/reclaim-config.cmake ${PROJECT_BINARY_DIR}/reclaim-config-version.cmake
  DESTINATION ${package_folder})

# Its paths start from the file's own place, so that `--prefix` works and the tree can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/reclaim.pc.in reclaim.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/reclaim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
