add_compile_definitions(_GNU_SOURCE)
set(system_sources src/os/linux/*.c src/os/posix/*.c)
# pthread is named outright: CMake can't look for Threads in a user's Fortran project.
set(system_libraries pthread ${CMAKE_DL_LIBS} m)
set(system_library_options LINKER:-Bsymbolic-functions)
set(system_command_options LINKER:--as-needed)
