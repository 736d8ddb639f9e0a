file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(VkLayer_vkreplay MODULE ${sources})
target_link_libraries(VkLayer_vkreplay PRIVATE vkreplay_common)
add_kernels(VkLayer_vkreplay capture 1.0)
set_up_layer(VkLayer_vkreplay)
set_target_properties(VkLayer_vkreplay PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS VkLayer_vkreplay LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Loader 1.3.239 ignores an implicit layer that is named in VK_INSTANCE_LAYERS, so there are two
# manifests. With one name they load the layer once.
foreach(kind explicit implicit)
  set(folder ${CMAKE_INSTALL_DATADIR}/vulkan/${kind}_layer.d)
  file(RELATIVE_PATH LIBRARY_PATH /${folder} /${CMAKE_INSTALL_LIBDIR}/${layer_file})
  string(REPLACE / ${manifest_slash} LIBRARY_PATH ${LIBRARY_PATH})
  set(SWITCHES "")
  if(kind STREQUAL implicit)
    string(CONCAT SWITCHES ",\n    \"enable_environment\": {\"VKREPLAY_ENABLE\": \"1\"},"
                           "\n    \"disable_environment\": {\"VKREPLAY_DISABLE\": \"1\"}")
  endif()
  configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/${folder}/VkLayer_vkreplay.json @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/VkLayer_vkreplay.json DESTINATION ${folder})
endforeach()
