find_package(GTest REQUIRED)
if(NOT GLSLC)
  message(FATAL_ERROR "The tests need glslc; install it, or pass -DBUILD_TESTING=OFF")
endif()

file(GLOB unit CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit})
target_link_libraries(unit_tests PRIVATE vkreplay_core GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE
  GLSLC="${GLSLC}" SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests)

file(GLOB app CONFIGURE_DEPENDS app/*.cpp)
add_executable(player ${app})
target_link_libraries(player PRIVATE vkreplay_core)
target_compile_options(player PRIVATE -O0)
