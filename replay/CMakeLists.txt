file(GLOB core CONFIGURE_DEPENDS gpu/*.cpp measure/*.cpp shader/*.cpp launch/*.cpp engine/*.cpp)
add_library(vkreplay_core STATIC ${core})
target_include_directories(vkreplay_core SYSTEM PRIVATE ${SPIRV_TOOLS_HEADERS})
target_link_libraries(vkreplay_core PUBLIC vkreplay_common ${SPIRV_TOOLS_LIBRARY} ${CMAKE_DL_LIBS})
file(RELATIVE_PATH data_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_DATADIR})
file(RELATIVE_PATH lib_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(vkreplay_core PRIVATE
  VKREPLAY_DATA_DIR="${data_dir}" VKREPLAY_LIB_DIR="${lib_dir}")

file(GLOB front CONFIGURE_DEPENDS commands/*.cpp report/*.cpp cli/*.cpp)
add_executable(vkreplay ${front})
target_include_directories(vkreplay SYSTEM PRIVATE ${CLI11_HEADERS})
target_link_libraries(vkreplay PRIVATE vkreplay_core)
target_compile_definitions(vkreplay PRIVATE VKREPLAY_VERSION="${PROJECT_VERSION}")
# No time is spent here at run time, and optimising the JSON code would triple the build's.
target_compile_options(vkreplay PRIVATE -O0)
set_target_properties(vkreplay PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
add_dependencies(vkreplay VkLayer_vkreplay)
install(TARGETS vkreplay RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
