file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(VkLayer_vkreplay MODULE ${sources})
target_link_libraries(VkLayer_vkreplay PRIVATE vkreplay_common)
add_kernels(VkLayer_vkreplay capture 1.0)
# nodelete: the loader unloads a layer with each instance, but occurrences count across instances.
target_link_options(VkLayer_vkreplay PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete LINKER:--as-needed LINKER:--gc-sections)
if(NOT VKREPLAY_SANITIZE)
  # A hook is a handful of small calls across files, and runs for every recorded command.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT can_inline_across_files)
  set_target_properties(VkLayer_vkreplay PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
  # The application may bring an older C++ library than ours, or none.
  target_link_options(VkLayer_vkreplay PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,defs)
endif()
set_target_properties(VkLayer_vkreplay PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS VkLayer_vkreplay LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Loader 1.3.239 ignores an implicit layer that is named in VK_INSTANCE_LAYERS, so there are two
# manifests. With one name they load the layer once.
foreach(kind explicit implicit)
  set(folder ${CMAKE_INSTALL_DATADIR}/vulkan/${kind}_layer.d)
  file(RELATIVE_PATH LIBRARY_PATH /${folder} /${CMAKE_INSTALL_LIBDIR}/libVkLayer_vkreplay.so)
  set(SWITCHES "")
  if(kind STREQUAL implicit)
    string(CONCAT SWITCHES ",\n    \"enable_environment\": {\"VKREPLAY_ENABLE\": \"1\"},"
                           "\n    \"disable_environment\": {\"VKREPLAY_DISABLE\": \"1\"}")
  endif()
  configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/${folder}/VkLayer_vkreplay.json @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/VkLayer_vkreplay.json DESTINATION ${folder})
endforeach()
