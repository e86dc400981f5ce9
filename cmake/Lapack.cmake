# Looks for a LAPACK: SciPy's build of OpenBLAS, else the system's. If there is one, it sets
#   eigenpca_lapack               the target to link
#   eigenpca_lapack_definitions   what its callers must know about it
#   eigenpca_bundles_openblas     whether it is installed beside the library
#   eigenpca_hides_openblas       whether that is under a name of its own, for the reason in
#                                 cpp/src/platform/thread_limit/thread_limit.hpp
find_package(OpenBLAS CONFIG QUIET PATH_SUFFIXES scipy_openblas32/lib/cmake/openblas)
if(OpenBLAS_LIBRARIES MATCHES "scipy_openblas")
  message(STATUS "eigenpca: LAPACK from ${OpenBLAS_LIBRARIES}")
  set(eigenpca_lapack OpenBLAS::OpenBLAS)
  set(eigenpca_lapack_definitions EIGENPCA_OPENBLAS EIGENPCA_SCIPY_OPENBLAS)
  set(eigenpca_bundles_openblas ON)
  # The routines are declared in lapack_routines.hpp.
  set_target_properties(OpenBLAS::OpenBLAS PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  if(EIGENPCA_PYTHON AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    find_program(PATCHELF patchelf REQUIRED)
    set(hidden ${PROJECT_BINARY_DIR}/libeigenpca_openblas.so)
    if(${OpenBLAS_LIBRARIES} IS_NEWER_THAN ${hidden})
      execute_process(COMMAND ${PATCHELF} --set-soname libeigenpca_openblas.so --output ${hidden}
                      ${OpenBLAS_LIBRARIES} COMMAND_ERROR_IS_FATAL ANY)
    endif()
    set_target_properties(OpenBLAS::OpenBLAS PROPERTIES IMPORTED_LOCATION ${hidden})
  endif()
  # The DLL has such a name already.
  if(EIGENPCA_PYTHON AND NOT APPLE)
    list(APPEND eigenpca_lapack_definitions EIGENPCA_THREAD_LIMIT)
    set(eigenpca_hides_openblas ON)
  endif()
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
