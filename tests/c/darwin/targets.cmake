include(posix/importers.cmake)
