# Compiles the engine's own GPU kernels. NAME.comp becomes replay/engine/kernels/NAME.spv.inc in the
# build folder, a C initialiser list of SPIR-V words that the engine includes.
file(GLOB kernels CONFIGURE_DEPENDS *.comp)
set(compiled_kernels)
foreach(kernel ${kernels})
  cmake_path(GET kernel STEM name)
  set(compiled ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv.inc)
  # Replay needs Vulkan 1.1, for which glslc writes SPIR-V 1.3.
  add_custom_command(OUTPUT ${compiled} DEPENDS ${kernel} VERBATIM
    COMMAND ${GLSLC} --target-env=vulkan1.1 -O -Werror -mfmt=c ${kernel} -o ${compiled})
  list(APPEND compiled_kernels ${compiled})
endforeach()

add_custom_target(vkreplay_kernels DEPENDS ${compiled_kernels})
add_dependencies(vkreplay_core vkreplay_kernels)
target_include_directories(vkreplay_core SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
