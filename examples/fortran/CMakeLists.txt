cmake_minimum_required(VERSION 3.18)
project(simulate LANGUAGES Fortran)

find_package(reclaim 0.1 REQUIRED)

add_executable(simulate simulate.f90)
target_link_libraries(simulate PRIVATE reclaim::fortran)
