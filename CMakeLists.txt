cmake_minimum_required(VERSION 3.18)

# The version is written once, in the Python package.
set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/python/reclaim/__init__.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version_line REGEX "^__version__ = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(reclaim VERSION ${version} LANGUAGES C)

option(RECLAIM_PYTHON "Build the Python extension" OFF)
option(RECLAIM_IN_PLACE "Put the extension beside the Python source" OFF)
option(RECLAIM_TESTS "Build the C tests, which need cmocka" OFF)
option(RECLAIM_WERROR "Treat warnings as errors" OFF)
set(RECLAIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "reclaim runs on Linux, WSL included; this is ${CMAKE_SYSTEM_NAME}")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla)
if(RECLAIM_WERROR)
  add_compile_options(-Werror)
endif()
if(RECLAIM_SANITIZE)
  add_compile_options(-fsanitize=${RECLAIM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RECLAIM_SANITIZE})
endif()

# The heap walk makes several calls across files for each object.
if((SKBUILD OR RECLAIM_IN_PLACE) AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT has_link_time_optimisation)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${has_link_time_optimisation})
endif()

find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS src/*/*.c src/os/linux/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli|ext)/[^/]*$")
add_library(reclaim STATIC ${sources})
target_include_directories(reclaim PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src>")
# Installed, it names pthread outright: CMake can't look for Threads in a Fortran project.
target_link_libraries(reclaim PUBLIC
  $<BUILD_INTERFACE:Threads::Threads> $<INSTALL_INTERFACE:pthread> ${CMAKE_DL_LIBS} m)
set_property(SOURCE src/api/version.c PROPERTY COMPILE_DEFINITIONS RC_VERSION="${PROJECT_VERSION}")

if(NOT SKBUILD AND NOT RECLAIM_IN_PLACE)
  include(cmake/library.cmake)
endif()

add_subdirectory(src/cli)

if(RECLAIM_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  file(GLOB extension_sources CONFIGURE_DEPENDS src/ext/*.c src/ext/*/*.c)
  Python_add_library(_core MODULE WITH_SOABI ${extension_sources})
  target_link_libraries(_core PRIVATE reclaim)
  if(SKBUILD)
    install(TARGETS _core DESTINATION reclaim)
  elseif(RECLAIM_IN_PLACE)
    set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/reclaim)
  endif()
endif()

if(RECLAIM_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
