# Installs the library, its headers and the package that find_package(eigenpca) reads. In the wheel,
# the prefix is the Python package's own folder.
if(EIGENPCA_PYTHON)
  set(CMAKE_INSTALL_LIBDIR lib)
  set(CMAKE_INSTALL_BINDIR .)  # Python looks for an extension's DLLs beside it
else()
  # A wheel cannot hold the symbolic links that a versioned name needs.
  set_target_properties(eigenpca PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/eigenpca)
set(eigen_dir ${CMAKE_INSTALL_INCLUDEDIR}/eigen3)

install(TARGETS eigenpca EXPORT eigenpca INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(EXPORT eigenpca FILE eigenpcaTargets.cmake NAMESPACE eigenpca:: DESTINATION ${package_dir})

configure_package_config_file(cmake/eigenpcaConfig.cmake.in package/eigenpcaConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS eigen_dir)
# Source that was written for an earlier version still builds.
write_basic_package_version_file(package/eigenpcaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

if(eigenpca_bundles_openblas)
  install(IMPORTED_RUNTIME_ARTIFACTS OpenBLAS::OpenBLAS)
  set_property(TARGET eigenpca APPEND PROPERTY INSTALL_RPATH ${origin})
endif()

if(eigenpca_hides_openblas)
  install(TARGETS eigenpca_thread_limit EXPORT eigenpca)
endif()

if(EIGENPCA_PYTHON)
  set_target_properties(_core PROPERTIES INSTALL_RPATH ${origin}/lib)
  install(TARGETS _core LIBRARY DESTINATION .)
  # For C++ users of the wheel who have no Eigen.
  get_target_property(eigen_source Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  install(DIRECTORY ${eigen_source}/Eigen DESTINATION ${eigen_dir} MESSAGE_NEVER)
endif()
