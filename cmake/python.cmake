# Finds Python, and refuses one whose objects the extension can't read.
if(Python_EXECUTABLE) # before the search, which would only say that it found no headers
  execute_process(OUTPUT_VARIABLE python_kind OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND ${Python_EXECUTABLE} -c "import platform, sysconfig; \
print('free-threaded Python' if sysconfig.get_config_var('Py_GIL_DISABLED') \
else platform.python_implementation())")
  if(python_kind AND NOT python_kind STREQUAL "CPython")
    message(FATAL_ERROR "reclaim can't be built for ${python_kind} (${Python_EXECUTABLE}). "
      "It reads CPython's objects, and needs the global interpreter lock to hold them still. "
      "Use a standard build of CPython, 3.11 or newer.")
  endif()
endif()
if(NOT CMAKE_CROSSCOMPILING)
  set(interpreter Interpreter)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS ${interpreter} Development.Module)
