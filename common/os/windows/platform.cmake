# The Windows implementation of the headers in common/os/.
file(GLOB platform_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(vkreplay_common PRIVATE ${platform_sources})
target_include_directories(vkreplay_common PUBLIC ${CMAKE_CURRENT_LIST_DIR}/include)
# Some libraries' headers include <windows.h> too.
target_compile_definitions(vkreplay_common PUBLIC NOMINMAX WIN32_LEAN_AND_MEAN NOGDI _WIN32_WINNT=0x0A00)
target_link_libraries(vkreplay_common PUBLIC ntdll)
# The libraries are static.
target_compile_definitions(vkreplay_common PUBLIC LIBARCHIVE_STATIC MUPARSER_STATIC)

set(layer_file VkLayer_vkreplay.dll PARENT_SCOPE)
# The loader takes a manifest's library_path for relative only if it has a backslash.
set(manifest_slash [[\\]] PARENT_SCOPE)

if(MINGW)
  # A folder that is compiled as one unit has more than 32,767 sections. The linker cannot
  # optimize across objects of this format.
  target_compile_options(vkreplay_common PUBLIC -Wa,-mbig-obj)
endif()

function(set_up_layer target)
  set_target_properties(${target} PROPERTIES PREFIX "")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.def)
endfunction()

function(set_up_program target)
  # Linux gives the main thread 8 MB too.
  target_link_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/STACK:8388608,LINKER:--stack=8388608>)
endfunction()
