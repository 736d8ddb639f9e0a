file(GLOB gpu CONFIGURE_DEPENDS gpu/*.cpp)
add_library(vkreplay_gpu STATIC ${gpu})
target_link_libraries(vkreplay_gpu PUBLIC vkreplay_common)

file(GLOB core CONFIGURE_DEPENDS measure/*.cpp isa/*.cpp process/*.cpp spirv/*.cpp variant/*.cpp
  source/*.cpp instrument/*.cpp engine/*.cpp jobs/*.cpp profile/*.cpp tuning/*.cpp
  store/*.cpp)
add_library(vkreplay_core STATIC ${core})
target_include_directories(vkreplay_core SYSTEM PRIVATE
  ${SPIRV_TOOLS_HEADERS} ${MUPARSER_HEADERS} ${LIBARCHIVE_HEADERS})
target_link_libraries(vkreplay_core PUBLIC
  vkreplay_gpu ${SPIRV_TOOLS_LIBRARY} ${MUPARSER_LIBRARY} ${LIBARCHIVE_LIBRARY})
file(RELATIVE_PATH data_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_DATADIR})
file(RELATIVE_PATH lib_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(vkreplay_core PRIVATE
  VKREPLAY_DATA_DIR="${data_dir}" VKREPLAY_LIB_DIR="${lib_dir}")
add_subdirectory(engine/kernels)

file(GLOB front CONFIGURE_DEPENDS commands/*.cpp report/*.cpp cli/*.cpp mcp/*.cpp)
add_executable(vkreplay ${front})
target_include_directories(vkreplay SYSTEM PRIVATE ${CLI11_HEADERS})
target_link_libraries(vkreplay PRIVATE vkreplay_core)
target_compile_definitions(vkreplay PRIVATE VKREPLAY_VERSION="${PROJECT_VERSION}")
# No time is spent here at run time, and optimising the JSON code would triple the build's.
target_compile_options(vkreplay PRIVATE -O0)
set_target_properties(vkreplay PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
add_dependencies(vkreplay VkLayer_vkreplay vkreplay_compile_log)
install(TARGETS vkreplay RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

# Both come from the program's own table of commands.
set(man ${CMAKE_CURRENT_BINARY_DIR}/vkreplay.1)
set(completion ${CMAKE_CURRENT_BINARY_DIR}/vkreplay.bash)
add_custom_command(TARGET vkreplay POST_BUILD BYPRODUCTS ${man} ${completion}
  COMMAND vkreplay man-page > ${man} COMMAND vkreplay bash-completion > ${completion})
install(FILES ${man} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${completion} RENAME vkreplay
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

configure_file(../scripts/get-radv.sh ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/vkreplay/get-radv.sh COPYONLY)
install(PROGRAMS ../scripts/get-radv.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/vkreplay)
