# Looks for a LAPACK: SciPy's build of OpenBLAS, else the system's. If there is one, it sets
#   eigenpca_lapack               the target to link
#   eigenpca_lapack_definitions   what cpp/src/linalg must know about it
#   eigenpca_bundles_openblas     whether it is installed beside the library
find_package(OpenBLAS CONFIG QUIET PATH_SUFFIXES scipy_openblas32/lib/cmake/openblas)
if(OpenBLAS_LIBRARIES MATCHES "scipy_openblas")
  message(STATUS "eigenpca: LAPACK from ${OpenBLAS_LIBRARIES}")
  set(eigenpca_lapack OpenBLAS::OpenBLAS)
  set(eigenpca_lapack_definitions EIGENPCA_OPENBLAS EIGENPCA_SCIPY_OPENBLAS)
  set(eigenpca_bundles_openblas ON)
  # The routines are declared in lapack_routines.hpp.
  set_target_properties(OpenBLAS::OpenBLAS PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  return()
endif()

find_package(LAPACK QUIET)
if(LAPACK_FOUND)
  message(STATUS "eigenpca: LAPACK from ${LAPACK_LIBRARIES}")
  set(eigenpca_lapack LAPACK::LAPACK)
  if(LAPACK_LIBRARIES MATCHES "libopenblas")
    set(eigenpca_lapack_definitions EIGENPCA_OPENBLAS)
  endif()
endif()
