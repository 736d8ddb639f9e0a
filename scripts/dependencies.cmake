# Finds what the build needs. scripts/packages.sh installs it.
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(VULKAN_HEADERS vulkan/vk_layer.h REQUIRED)
find_path(SPIRV_HEADERS spirv/unified1/spirv.hpp REQUIRED)
find_path(SPIRV_TOOLS_HEADERS spirv-tools/libspirv.hpp REQUIRED)
find_library(SPIRV_TOOLS_LIBRARY NAMES SPIRV-Tools SPIRV-Tools-shared REQUIRED)
find_path(CLI11_HEADERS CLI/CLI.hpp REQUIRED)
find_path(MUPARSER_HEADERS muParser.h REQUIRED)
find_library(MUPARSER_LIBRARY muparser REQUIRED)
find_path(FMT_HEADERS fmt/format.h REQUIRED)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)
find_path(ZSTD_HEADERS zstd.h REQUIRED)
# Static where there is one, so that the layer brings no library into the application.
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_program(GLSLC glslc)

# Compiles GLSL to `output`. Further arguments go to glslc.
function(vkreplay_compile_shader source output)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d VERBATIM
    COMMAND ${GLSLC} --target-env=vulkan1.2 ${ARGN} ${source} -o ${output} -MD -MF ${output}.d)
endfunction()
