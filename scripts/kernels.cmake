add_custom_target(vkreplay_kernels)

# Compiles vkreplay's own GPU kernels for a target. Each FOLDER/NAME.comp becomes FOLDER/NAME.spv.inc
# in the build folder, a C initialiser list of SPIR-V words that the target includes.
function(add_kernels target folder vulkan_version)
  file(GLOB kernels CONFIGURE_DEPENDS ${folder}/*.comp)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  set(compiled_kernels)
  foreach(kernel ${kernels})
    cmake_path(GET kernel STEM name)
    set(compiled ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name}.spv.inc)
    add_custom_command(OUTPUT ${compiled} DEPENDS ${kernel} VERBATIM
      COMMAND ${GLSLC} --target-env=vulkan${vulkan_version} -O -Werror -mfmt=c ${kernel} -o ${compiled})
    list(APPEND compiled_kernels ${compiled})
  endforeach()
  add_custom_target(${target}_kernels DEPENDS ${compiled_kernels})
  add_dependencies(vkreplay_kernels ${target}_kernels)
  add_dependencies(${target} ${target}_kernels)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endfunction()
