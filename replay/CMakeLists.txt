file(GLOB gpu CONFIGURE_DEPENDS gpu/*.cpp)
add_library(vkreplay_gpu STATIC ${gpu})
target_link_libraries(vkreplay_gpu PUBLIC vkreplay_common)

# Everything but main() is one library, which the unit tests link too.
file(GLOB_RECURSE core CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM core ${gpu} ${CMAKE_CURRENT_SOURCE_DIR}/front/cli/main.cpp
  ${CMAKE_CURRENT_SOURCE_DIR}/source/recover/log_call.cpp)
add_library(vkreplay_core STATIC ${core})
target_include_directories(vkreplay_core SYSTEM PRIVATE ${SPIRV_TOOLS_HEADERS} ${MUPARSER_HEADERS}
  ${PNG_HEADERS} ${CLI11_HEADERS} ${LIBARCHIVE_HEADERS})
file(RELATIVE_PATH data_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_DATADIR})
file(RELATIVE_PATH lib_dir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(vkreplay_core PRIVATE VKREPLAY_VERSION="${PROJECT_VERSION}"
  VKREPLAY_DATA_DIR="${data_dir}" VKREPLAY_LIB_DIR="${lib_dir}")
target_link_libraries(vkreplay_core PUBLIC
  vkreplay_gpu ${SPIRV_TOOLS_LIBRARY} ${MUPARSER_LIBRARY} ${LIBARCHIVE_LIBRARY} ${LIBARCHIVE_NEEDS}
  ${PNG_LIBRARY} ${ZLIB_LIBRARY})
add_kernels(vkreplay_core worker/kernels 1.1)

# Writes MACRO(NAME) to `list` for each file NAME.cpp of `folder`.
function(list_files folder macro list)
  file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.cpp)
  list(TRANSFORM files REPLACE "(.*)\\.cpp" "${macro}(\\1)\n")
  list(JOIN files "" lines)
  file(CONFIGURE OUTPUT ${list} CONTENT "${lines}")
endfunction()
# A file in one of these folders is all that adds a command or a rewrite.
list_files(front/options/commands VKR_COMMAND front/options/command_list.inc)
list_files(spirv/rewrite/kinds VKR_REWRITE spirv/rewrite/kind_list.inc)

add_executable(vkreplay front/cli/main.cpp)
target_link_libraries(vkreplay PRIVATE vkreplay_core)
set_target_properties(vkreplay PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set_up_program(vkreplay)
add_dependencies(vkreplay VkLayer_vkreplay vkreplay-log-call)
install(TARGETS vkreplay RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

add_executable(vkreplay-log-call source/recover/log_call.cpp)
target_link_libraries(vkreplay-log-call PRIVATE vkreplay_common)
set_target_properties(vkreplay-log-call PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS vkreplay-log-call RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})

if(NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
  # Both come from the program's own table of commands.
  set(man ${CMAKE_CURRENT_BINARY_DIR}/vkreplay.1)
  set(completion ${CMAKE_CURRENT_BINARY_DIR}/vkreplay.bash)
  add_custom_command(TARGET vkreplay POST_BUILD BYPRODUCTS ${man} ${completion}
    COMMAND vkreplay man-page > ${man} COMMAND vkreplay bash-completion > ${completion})
  install(FILES ${man} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${completion} RENAME vkreplay
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

if(NOT WIN32)
  foreach(script get-radv.sh private-apt.sh)
    configure_file(../scripts/${script} ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/vkreplay/${script} COPYONLY)
    install(PROGRAMS ../scripts/${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/vkreplay)
  endforeach()
endif()

configure_file(find/export/reproducer.cpp.in
  ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/vkreplay/reproducer.cpp.in COPYONLY)
install(FILES find/export/reproducer.cpp.in DESTINATION ${CMAKE_INSTALL_DATADIR}/vkreplay)

file(GLOB descriptions CONFIGURE_DEPENDS source/descriptions/*.json)
set(descriptions_dir ${CMAKE_INSTALL_DATADIR}/vkreplay/descriptions)
foreach(description ${descriptions})
  cmake_path(GET description FILENAME name)
  configure_file(${description} ${PROJECT_BINARY_DIR}/${descriptions_dir}/${name} COPYONLY)
endforeach()
install(FILES ${descriptions} DESTINATION ${descriptions_dir})
