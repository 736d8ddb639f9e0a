# The POSIX implementation of the headers in common/os/.
file(GLOB platform_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(vkreplay_common PRIVATE ${platform_sources})
target_link_libraries(vkreplay_common PUBLIC ${CMAKE_DL_LIBS})

# This library is preloaded into every process of a user's build, so it depends only on libc and is
# never sanitized.
add_library(vkreplay_compile_log MODULE ${CMAKE_CURRENT_LIST_DIR}/preload/compile_log.cpp)
target_compile_options(vkreplay_compile_log PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(vkreplay_compile_log PRIVATE -fno-sanitize=all LINKER:--as-needed)
set_target_properties(vkreplay_compile_log PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS vkreplay_compile_log LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
