# In place of CMake's own, which would have to run the Python for macOS that is in MAC_PYTHON.
function(Python_add_library name kind with_soabi)
  add_library(${name} ${kind} ${ARGN})
  file(GLOB headers ${MAC_PYTHON}/include/python3.*)
  target_include_directories(${name} SYSTEM PRIVATE ${headers})
  target_link_options(${name} PRIVATE LINKER:-undefined,dynamic_lookup)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()
