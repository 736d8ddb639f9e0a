find_package(GTest REQUIRED)

file(GLOB unit CONFIGURE_DEPENDS unit/*.cpp unit/${platform}/*.cpp)
# These two parts of the layer need no device.
set(of_layer ${PROJECT_SOURCE_DIR}/layer/trace/completion.cpp
             ${PROJECT_SOURCE_DIR}/layer/trace/host_writes.cpp)
add_executable(unit_tests ${unit} ${of_layer})
target_link_libraries(unit_tests PRIVATE vkreplay_core GTest::gtest)
target_compile_definitions(unit_tests PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests)

file(GLOB app CONFIGURE_DEPENDS app/*.cpp app/${platform}/*.cpp)
add_executable(player ${app})
target_link_libraries(player PRIVATE vkreplay_gpu)
target_compile_options(player PRIVATE -O0)

add_library(faults MODULE faults/faults.cpp)
target_link_libraries(faults PRIVATE vkreplay_common)
file(GENERATE OUTPUT layers/faults.json CONTENT [[{"file_format_version": "1.1.0", "layer": {
  "name": "VK_LAYER_VKREPLAY_faults", "type": "GLOBAL", "library_path": "$<TARGET_FILE:faults>",
  "api_version": "1.4.0", "implementation_version": "1", "description": "Faults for tests"}}]])

if(WIN32)
  add_executable(linux_program windows/linux_program.cpp)
  target_link_libraries(linux_program PRIVATE vkreplay_common)
  add_executable(llama_prompt windows/llama_prompt.cpp)
  add_executable(direct3d windows/direct3d.cpp)
  target_link_libraries(direct3d PRIVATE d3d12 d3d11 d3dcompiler dxguid)
  set_up_layer(faults)
  set_up_program(unit_tests)
  return()
endif()

add_executable(floor floor/floor.cpp)
target_link_libraries(floor PRIVATE vkreplay_core)

# As an implicit layer that the loader finds first, it lies above ours.
file(GENERATE OUTPUT above/vulkan/implicit_layer.d/faults.json CONTENT [[{"file_format_version": "1.1.0", "layer": {
  "name": "VK_LAYER_VKREPLAY_faults", "type": "GLOBAL", "library_path": "$<TARGET_FILE:faults>",
  "api_version": "1.4.0", "implementation_version": "1", "description": "Faults for tests",
  "disable_environment": {"NO_FAULTS": "1"}}}]])

# TSan must not see its lock, which would hide races in our layer.
add_library(newer_driver MODULE faults/newer_driver.cpp)
target_include_directories(newer_driver SYSTEM PRIVATE ${VULKAN_HEADERS} ${SPIRV_HEADERS})
target_compile_options(newer_driver PRIVATE -fno-sanitize=all)
target_link_options(newer_driver PRIVATE -fno-sanitize=all)
file(GENERATE OUTPUT newer_layers/newer_driver.json CONTENT [[{"file_format_version": "1.1.0", "layer": {
  "name": "VK_LAYER_VKREPLAY_newer_driver", "type": "GLOBAL", "library_path": "$<TARGET_FILE:newer_driver>",
  "api_version": "1.4.0", "implementation_version": "1", "description": "Newer extensions for tests"}}]])
add_library(mock_gpu MODULE faults/mock_gpu.cpp)
target_include_directories(mock_gpu SYSTEM PRIVATE ${VULKAN_HEADERS})
file(GENERATE OUTPUT layers/mock_gpu.json CONTENT [[{"file_format_version": "1.1.0", "layer": {
  "name": "VK_LAYER_VKREPLAY_mock_gpu", "type": "GLOBAL", "library_path": "$<TARGET_FILE:mock_gpu>",
  "api_version": "1.4.0", "implementation_version": "1", "description": "A GPU for tests"}}]])

# It is preloaded into programs that are not sanitized too.
add_library(killer MODULE killer/killer.cpp)
target_compile_options(killer PRIVATE -fno-sanitize=all)
target_link_options(killer PRIVATE -fno-sanitize=all)
set_target_properties(killer PROPERTIES CXX_VISIBILITY_PRESET default)
target_link_libraries(killer PRIVATE ${CMAKE_DL_LIBS})

# scripts/fuzz.sh builds it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE vkreplay_common -fsanitize=fuzzer)
