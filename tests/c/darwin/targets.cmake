# The linker chooses how an import is bound, unless the compiler asks for a read-only slot.
include(posix/importers.cmake)
