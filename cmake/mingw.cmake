# For pip on Windows, where CMake would choose MSVC.
find_program(CMAKE_C_COMPILER NAMES gcc x86_64-w64-mingw32-gcc)
if(NOT CMAKE_C_COMPILER)
  message(FATAL_ERROR "On Windows, reclaim is built by MinGW's gcc, and there is none on PATH. "
    "MSVC and clang-cl won't do. Install that of MSYS2's UCRT64 or of WinLibs, or llvm-mingw.")
endif()
