find_library(VULKAN_LOADER NAMES vulkan vulkan-1)
if(NOT VULKAN_LOADER)
  message(STATUS "The example is not built: it needs the Vulkan loader")
  return()
endif()

function(add_example name folder)
  add_executable(${name} matvec.cpp)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}.dir)
  foreach(shader matvec dequantize)
    set(words ${CMAKE_CURRENT_BINARY_DIR}/${name}.dir/${shader}.spv.inc)
    add_custom_command(OUTPUT ${words} DEPENDS ${shader}.comp WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMAND ${GLSLC} --target-env=vulkan1.2 -mfmt=c ${ARGN} ${shader}.comp -o ${words})
    target_sources(${name} PRIVATE ${words})
  endforeach()
  target_include_directories(${name} SYSTEM PRIVATE
    ${CMAKE_CURRENT_BINARY_DIR}/${name}.dir ${VULKAN_HEADERS})
  target_link_libraries(${name} PRIVATE ${VULKAN_LOADER})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

add_example(matvec examples)
# The example that the tutorial uses. Its shader embeds its source (-g), so the tutorial works
# without the checkout.
add_example(vkreplay-example ${CMAKE_INSTALL_BINDIR} -g)
install(TARGETS vkreplay-example RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
