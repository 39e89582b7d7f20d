cmake_minimum_required(VERSION 3.20)
project(pendulums C Fortran)
find_package(acc2cu REQUIRED)

add_subdirectory(physics)

add_executable(pendulums main.f90 statistics.c)
target_link_libraries(pendulums PRIVATE physics)
acc2cu_target(pendulums)
