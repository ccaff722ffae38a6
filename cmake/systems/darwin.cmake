add_compile_definitions(_DARWIN_C_SOURCE)
set(system_sources src/os/darwin/*.c src/os/posix/*.c)
set(system_libraries) # threads, libproc and the rest are all in libSystem
