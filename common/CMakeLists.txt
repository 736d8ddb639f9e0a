file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# Each folder in os/ is for one platform, and adds its own sources.
list(FILTER sources EXCLUDE REGEX "/common/os/[^/]+/")
add_library(vkreplay_common STATIC ${sources})
include(os/${platform}/platform.cmake)
target_include_directories(vkreplay_common PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(vkreplay_common SYSTEM PUBLIC
  ${VULKAN_HEADERS} ${SPIRV_HEADERS} ${FMT_HEADERS} ${XXHASH_HEADERS} ${ZSTD_HEADERS})
target_compile_definitions(vkreplay_common PUBLIC VK_NO_PROTOTYPES)
target_link_libraries(vkreplay_common PUBLIC nlohmann_json::nlohmann_json ${ZSTD_LIBRARY} Threads::Threads)
