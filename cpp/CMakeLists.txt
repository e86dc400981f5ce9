file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
if(eigenpca_lapack)
  file(GLOB lapack_callers src/linalg/lapack_*.cpp src/platform/lapack_gate.cpp)
  set_property(SOURCE ${lapack_callers} PROPERTY COMPILE_DEFINITIONS ${eigenpca_lapack_definitions})
  list(FILTER sources EXCLUDE REGEX "/linalg/eigen\\.cpp$")
else()
  message(STATUS "eigenpca: no LAPACK, so Eigen does the decompositions")
  list(FILTER sources EXCLUDE REGEX "/linalg/lapack_[a-z]*\\.cpp$")
endif()

# The library hides all but its public names, so tests of its parts link these objects themselves.
add_library(eigenpca_objects OBJECT ${sources})
target_include_directories(eigenpca_objects PUBLIC include src)
target_link_libraries(eigenpca_objects PUBLIC Eigen3::Eigen Threads::Threads ${eigenpca_lapack})
# Compensated sums and exact shifts rely on each operation being rounded as it is written.
# Nothing reads errno or the floating-point flags, which would keep loops from being vectorised.
set(arithmetic -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math CACHE INTERNAL "")
target_compile_options(eigenpca_objects PUBLIC ${arithmetic})
# Parsing Eigen is a third of most files' time. A compiler cache does better without this.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(eigenpca_objects PRIVATE <Eigen/Core> <Eigen/SparseCore> <filesystem>)
endif()

# One source, compiled once for each instruction set; the set is picked at run time. `name` is that
# of the function that returns the kernels.
function(add_vector_kernels name)
  set(source set)
  if(name MATCHES integers)
    set(source integers)
  endif()
  add_library(eigenpca_${name} OBJECT ${PROJECT_SOURCE_DIR}/cpp/src/kernels/vector/${source}.cpp)
  target_include_directories(eigenpca_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_compile_definitions(eigenpca_${name} PRIVATE EIGENPCA_KERNELS=${name}
    $<$<BOOL:$<FILTER:${name},INCLUDE,avx512>>:EIGENPCA_AVX512>
    $<$<BOOL:$<FILTER:${name},INCLUDE,vnni>>:EIGENPCA_VNNI>)
  # GCC 12's own intrinsics set off its warnings about uninitialised values.
  target_compile_options(eigenpca_${name} PRIVATE ${ARGN} ${arithmetic}
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
endfunction()

if(EIGENPCA_VECTOR_KERNELS AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  add_vector_kernels(avx2_kernels ${avx2})
  add_vector_kernels(avx2_integers ${avx2})
  add_vector_kernels(avx2_vnni_integers ${avx2} -mavxvnni)
  add_vector_kernels(avx512_kernels ${avx512})
  add_vector_kernels(avx512_integers ${avx512})
  add_vector_kernels(avx512_vnni_integers ${avx512} -mavx512vnni)
  foreach(set avx2 avx512)
    foreach(part kernels integers vnni_integers)
      target_sources(eigenpca_objects INTERFACE $<TARGET_OBJECTS:eigenpca_${set}_${part}>)
    endforeach()
  endforeach()
  target_compile_definitions(eigenpca_objects PUBLIC EIGENPCA_X86_KERNELS)
endif()

# The header says why this is a library of its own. threadpoolctl goes by the start of its name.
if(eigenpca_hides_openblas)
  add_library(eigenpca_thread_limit SHARED src/platform/thread_limit/thread_limit.cpp)
  set_target_properties(eigenpca_thread_limit PROPERTIES OUTPUT_NAME scipy_openblas_thread_limit)
  target_link_libraries(eigenpca_objects PUBLIC eigenpca_thread_limit)
endif()

add_library(eigenpca SHARED)
add_library(eigenpca::eigenpca ALIAS eigenpca)
target_compile_features(eigenpca PUBLIC cxx_std_17)
target_include_directories(eigenpca PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(eigenpca PUBLIC Eigen3::Eigen PRIVATE $<BUILD_INTERFACE:eigenpca_objects>)
if(NOT APPLE)
  target_link_options(eigenpca PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
endif()
