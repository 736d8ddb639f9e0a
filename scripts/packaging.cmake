# `cpack` in the build folder makes a tarball, and also a .deb if Debian's tools are installed. For
# Windows it makes a zip.
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Capture, replay, check, time and tune Vulkan compute shaders")
set(CPACK_PACKAGE_DESCRIPTION
  "A Vulkan layer captures one compute dispatch from an unmodified application.
vkreplay replays it alone, and checks and times edited variants.")
set(CPACK_PACKAGE_CONTACT "The vkreplay project")
set(CPACK_PACKAGE_FILE_NAME vkreplay-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The Vulkan loader is opened at run time, so dpkg-shlibdeps does not find this dependency.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "glslc, spirv-cross, mesa-vulkan-drivers | vulkan-icd")
if(WIN32)
  set(CPACK_GENERATOR ZIP)
  set(CPACK_PACKAGE_FILE_NAME vkreplay-${PROJECT_VERSION}-windows-${CMAKE_SYSTEM_PROCESSOR})
  # The libraries are linked in, so their licences go along.
  find_path(LIBRARY_LICENSES libzstd.txt PATHS /licenses REQUIRED)
  install(DIRECTORY ${LIBRARY_LICENSES}/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)
endif()
include(CPack)
