# The POSIX implementation of the headers in common/os/.
file(GLOB platform_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(vkreplay_common PRIVATE ${platform_sources})
target_include_directories(vkreplay_common PUBLIC ${CMAKE_CURRENT_LIST_DIR}/include)
target_link_libraries(vkreplay_common PUBLIC ${CMAKE_DL_LIBS})

# This library is preloaded into every process of a user's build, so it depends only on libc and is
# never sanitized.
add_library(vkreplay_compile_log MODULE ${CMAKE_CURRENT_LIST_DIR}/preload/compile_log.cpp)
target_compile_options(vkreplay_compile_log PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(vkreplay_compile_log PRIVATE -fno-sanitize=all LINKER:--as-needed)
set_target_properties(vkreplay_compile_log PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS vkreplay_compile_log LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

set(layer_file libVkLayer_vkreplay.so PARENT_SCOPE)
set(manifest_slash / PARENT_SCOPE)

function(set_up_layer target)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  # nodelete: the loader unloads a layer with each instance, but occurrences count across instances.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--as-needed LINKER:--gc-sections)
  if(NOT VKREPLAY_SANITIZE)
    # A hook is a handful of small calls across files, and runs for every recorded command.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT can_inline_across_files)
    set_target_properties(${target} PROPERTIES
      INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
    # The application may bring an older C++ library than ours, or none.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,defs)
  endif()
endfunction()

function(set_up_program target)
  add_dependencies(${target} vkreplay_compile_log)
endfunction()
