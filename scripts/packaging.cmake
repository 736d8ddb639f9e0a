# `cpack` in the build folder makes a tarball, and also a .deb if Debian's tools are installed.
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
# dpkg-shlibdeps finds the linked libraries, but not the Vulkan loader, which is opened at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "glslc, spirv-cross, mesa-vulkan-drivers | vulkan-icd")
include(CPack)
