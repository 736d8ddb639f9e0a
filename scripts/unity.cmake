# Compiles each folder as one unit. Most of a file's time goes on the templates of its headers,
# which the folder then instantiates once.
foreach(target vkreplay_common VkLayer_vkreplay vkreplay_gpu vkreplay_core unit_tests player)
  if(NOT TARGET ${target})
    continue()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included .cpp file for a header, where types of an unnamed namespace are suspect.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  # These configure a library's header by a macro, which must come before its first inclusion.
  list(FILTER sources EXCLUDE REGEX "/common/(base/bytes|base/text)\\.cpp$")
  # Parsing floats needs libm, so the layer must be able to link the rest of its folder without it.
  list(FILTER sources EXCLUDE REGEX "/common/base/scalar_parse\\.cpp$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endforeach()
