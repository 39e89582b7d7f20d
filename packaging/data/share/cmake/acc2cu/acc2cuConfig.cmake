# The entry to acc2cu's CMake package. The rest comes from the program itself, so the two always match.
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "acc2cu needs CMake 3.20 or later")
endif()

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/program.txt")
  file(READ "${CMAKE_CURRENT_LIST_DIR}/program.txt" _acc2cu_program)
  set(ACC2CU_EXECUTABLE "${_acc2cu_program}" CACHE FILEPATH "The acc2cu program")
endif()
find_program(ACC2CU_EXECUTABLE acc2cu HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED)

execute_process(
  COMMAND "${ACC2CU_EXECUTABLE}" info --cmake-dir
  OUTPUT_VARIABLE _acc2cu_package OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# A build tree must outlast acc2cu's cache.
execute_process(COMMAND "${CMAKE_COMMAND}" -E make_directory "${CMAKE_BINARY_DIR}/acc2cu")
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${_acc2cu_package}/acc2cuTarget.cmake" "${CMAKE_BINARY_DIR}/acc2cu")
include("${CMAKE_BINARY_DIR}/acc2cu/acc2cuTarget.cmake")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${ACC2CU_EXECUTABLE}")
