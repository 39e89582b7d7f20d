add_library(physics swing.cuf forces.F90)
target_compile_definitions(physics PRIVATE $<$<COMPILE_LANGUAGE:Fortran>:GRAVITY=9.81d0>)
target_include_directories(physics PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
acc2cu_target(physics)
