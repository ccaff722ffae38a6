cmake_minimum_required(VERSION 3.18)
project(simulate LANGUAGES C)

find_package(reclaim 0.1 REQUIRED)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE reclaim::reclaim)

add_executable(simulate_static simulate.c)
target_link_libraries(simulate_static PRIVATE reclaim::static)
