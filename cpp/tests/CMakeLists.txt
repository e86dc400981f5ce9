option(EIGENPCA_FUZZ "Build eigenpca_fuzz, the libFuzzer target (needs Clang)" OFF)

# The time goes into the library, so optimising the tests further only slows the build.
add_compile_options($<$<CONFIG:Release,RelWithDebInfo>:-O1>)

add_library(eigenpca_test_support OBJECT data.cpp exercise.cpp)
add_library(eigenpca_test_harness OBJECT harness.cpp reference.cpp)
foreach(shared eigenpca_test_support eigenpca_test_harness)
  target_include_directories(${shared} PUBLIC . ../include)
  target_link_libraries(${shared} PUBLIC Eigen3::Eigen Threads::Threads)
endforeach()

# Through the shared library, as users call it.
add_executable(eigenpca_tests allocations.cpp
  analysis_test.cpp chunks_test.cpp eigen_types_test.cpp errors_test.cpp features_test.cpp fit_test.cpp model_test.cpp
  routes_test.cpp storage_test.cpp stream_test.cpp threads_test.cpp memory_test.cpp)
target_link_libraries(eigenpca_tests PRIVATE eigenpca::eigenpca)

# The parts that the library hides, with its thresholds lowered.
add_executable(eigenpca_part_tests parts/check_test.cpp parts/ladder_test.cpp parts/lanczos_test.cpp
  parts/linalg_test.cpp parts/passes_test.cpp parts/platform_test.cpp parts/precisions_test.cpp
  parts/sealed_test.cpp parts/sparse_test.cpp parts/sweep_test.cpp)
target_link_libraries(eigenpca_part_tests PRIVATE eigenpca_objects)

# Each vector kernel against its definition. With SIMDe, also those that this processor lacks.
add_executable(eigenpca_kernel_tests parts/kernel_sets.cpp parts/kernels_test.cpp parts/integer_kernels_test.cpp)
target_link_libraries(eigenpca_kernel_tests PRIVATE eigenpca_objects eigenpca_test_support eigenpca_test_harness)
add_test(NAME eigenpca_kernel_tests COMMAND eigenpca_kernel_tests)
find_path(SIMDE_DIR simde/x86/avx512.h)
if(SIMDE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_library(eigenpca_emulated INTERFACE)
  target_link_libraries(eigenpca_kernel_tests PRIVATE eigenpca_emulated)
  foreach(set ${eigenpca_all_sets})
    compile_kernel_set(eigenpca_emulated ${set} emulated_${set}
      FLAGS -O0 -Wno-psabi -isystem${CMAKE_CURRENT_SOURCE_DIR}/emulated -idirafter${SIMDE_DIR})
    string(APPEND emulated "EIGENPCA_SET(emulated_${set})\n")
  endforeach()
endif()
file(CONFIGURE OUTPUT generated/emulated_sets.inc CONTENT "${emulated}\n")
set_property(SOURCE parts/kernel_sets.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(WIN32 AND eigenpca_bundles_openblas)
  get_target_property(openblas OpenBLAS::OpenBLAS IMPORTED_LOCATION)
  file(COPY ${openblas} DESTINATION ${PROJECT_BINARY_DIR})
endif()

# A set that the processor lacks is reported as skipped.
foreach(tests eigenpca_tests eigenpca_part_tests)
  target_link_libraries(${tests} PRIVATE eigenpca_test_support eigenpca_test_harness)
  foreach(set portable ${eigenpca_built_sets})
    add_test(NAME ${tests}.${set} COMMAND ${tests})
    set_tests_properties(${tests}.${set} PROPERTIES ENVIRONMENT EIGENPCA_KERNELS=${set} SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

# For the fuzzer to see into the library, put -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.
if(EIGENPCA_FUZZ)
  add_executable(eigenpca_fuzz fuzz.cpp)
  target_link_libraries(eigenpca_fuzz PRIVATE eigenpca::eigenpca eigenpca_test_support -fsanitize=fuzzer)
endif()
