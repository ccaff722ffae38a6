include(CheckSymbolExists)
check_symbol_exists(_UCRT stdlib.h has_universal_runtime)
if(NOT MINGW OR NOT has_universal_runtime OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR
    "On Windows, reclaim is built by a 64-bit MinGW compiler for the Universal C Runtime, "
    "and ${CMAKE_C_COMPILER} is not one. MSVC and clang-cl won't do. Use the gcc of MSYS2's UCRT64 "
    "or of WinLibs, or llvm-mingw: put it on PATH, and set CC=gcc and CMAKE_GENERATOR=Ninja.")
endif()

add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN MS_WIN64=)
set(system_sources src/os/windows/*.c)
set(system_libraries ntdll advapi32)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_compile_definitions(RC_PRINTF_STYLE=gnu_printf) # or it checks for the old runtime's printf
  add_compile_options(-Wno-float-conversion) # MinGW's own isfinite() sets it off
  add_link_options(-static) # users have none of the compiler's own DLLs
endif()
