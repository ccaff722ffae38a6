# Included after project(), this makes the build take src/os/darwin on Linux, with the stand-ins of
# this folder. APPLE_HEADERS names a folder that has Apple's mach-o/loader.h and mach-o/nlist.h.
set(CMAKE_SYSTEM_NAME Darwin)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(headers ${PROJECT_BINARY_DIR}/apple)

# apple.h declares what these would.
foreach(name copyfile crt_externs libproc mach/mach mach/mach_time mach/machine mach/vm_prot
    mach/machine/thread_status architecture/byte_order malloc/malloc sys/event sys/proc sys/sysctl
    mach-o/getsect Availability)
  file(CONFIGURE OUTPUT ${headers}/${name}.h CONTENT "")
endforeach()
file(CONFIGURE OUTPUT ${headers}/mach-o/dyld.h CONTENT "#include <mach-o/loader.h>\n")
file(COPY ${APPLE_HEADERS}/mach-o/loader.h ${APPLE_HEADERS}/mach-o/nlist.h DESTINATION ${headers}/mach-o)
include_directories(SYSTEM ${headers})
add_compile_definitions(_GNU_SOURCE)
link_libraries(m)
add_link_options(LINKER:--export-dynamic-symbol=proc_reset_footprint_interval)

function(add_stand_ins)
  file(GLOB tests ${here}/test_*.c)
  file(GLOB darwin src/os/darwin/*.c)
  set(stand_ins ${here}/libproc.c ${here}/mach.c)
  target_sources(reclaim PRIVATE ${stand_ins} src/os/linux/procfs.c)
  set_source_files_properties(${darwin} ${stand_ins} ${tests} PROPERTIES
    COMPILE_OPTIONS "-include;${here}/apple.h;-Wno-unused-parameter")
  foreach(source IN LISTS tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE support)
    target_compile_definitions(${name} PRIVATE IMPORTERS="${MACH_O_IMPORTERS}")
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endfunction()
cmake_language(DEFER CALL add_stand_ins)
