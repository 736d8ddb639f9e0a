file(GLOB gpu CONFIGURE_DEPENDS gpu/*.cpp)
add_library(vkreplay_gpu STATIC ${gpu})
target_link_libraries(vkreplay_gpu PUBLIC vkreplay_common)

# Everything but main() is one library, which the unit tests link too. The folders that handle bulk
# data or SPIR-V are optimised. The others take no time when the program runs, and optimising them
# would double the time of the build.
file(GLOB optimised CONFIGURE_DEPENDS
  measure/*.cpp isa/*.cpp spirv/*.cpp spirv/analysis/*.cpp
  variant/*.cpp instrument/*.cpp engine/*.cpp sanitize/races/*.cpp values/*.cpp worker/*.cpp)
file(GLOB_RECURSE unoptimised CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM unoptimised ${gpu} ${optimised} ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.cpp)

add_library(vkreplay_unoptimised OBJECT ${unoptimised})
target_compile_options(vkreplay_unoptimised PRIVATE -O0)
target_link_libraries(vkreplay_unoptimised PRIVATE vkreplay_common)
target_include_directories(vkreplay_unoptimised SYSTEM PRIVATE
  ${CLI11_HEADERS} ${LIBARCHIVE_HEADERS} ${PROJECT_BINARY_DIR})
file(RELATIVE_PATH data_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_DATADIR})
file(RELATIVE_PATH lib_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(vkreplay_unoptimised PRIVATE VKREPLAY_VERSION="${PROJECT_VERSION}"
  VKREPLAY_DATA_DIR="${data_dir}" VKREPLAY_LIB_DIR="${lib_dir}")

add_library(vkreplay_core STATIC ${optimised} $<TARGET_OBJECTS:vkreplay_unoptimised>)
target_include_directories(vkreplay_core SYSTEM PRIVATE ${SPIRV_TOOLS_HEADERS} ${MUPARSER_HEADERS}
  ${PNG_HEADERS})
target_link_libraries(vkreplay_core PUBLIC
  vkreplay_gpu ${SPIRV_TOOLS_LIBRARY} ${MUPARSER_LIBRARY} ${LIBARCHIVE_LIBRARY} ${PNG_LIBRARY} ${ZLIB_LIBRARY})
add_kernels(vkreplay_core engine/kernels 1.1)

# A file in options/commands/ is all that puts a command in the program's table.
file(GLOB command_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/options/commands options/commands/*.cpp)
list(TRANSFORM command_files REPLACE "(.*)\\.cpp" "VKR_COMMAND(\\1)\n")
list(JOIN command_files "" command_list)
file(CONFIGURE OUTPUT options/command_list.inc CONTENT "${command_list}")

add_executable(vkreplay cli/main.cpp)
target_link_libraries(vkreplay PRIVATE vkreplay_core)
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

configure_file(export/reproducer.cpp.in
  ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/vkreplay/reproducer.cpp.in COPYONLY)
install(FILES export/reproducer.cpp.in DESTINATION ${CMAKE_INSTALL_DATADIR}/vkreplay)

file(GLOB descriptions CONFIGURE_DEPENDS tuning/descriptions/*.json)
set(descriptions_dir ${CMAKE_INSTALL_DATADIR}/vkreplay/descriptions)
foreach(description ${descriptions})
  cmake_path(GET description FILENAME name)
  configure_file(${description} ${PROJECT_BINARY_DIR}/${descriptions_dir}/${name} COPYONLY)
endforeach()
install(FILES ${descriptions} DESTINATION ${descriptions_dir})
