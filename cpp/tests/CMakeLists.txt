option(EIGENPCA_FUZZ "Build eigenpca_fuzz, the libFuzzer target (needs Clang)" OFF)

# The time goes into the library, so optimising the tests further only slows the build.
add_compile_options($<$<CONFIG:Release,RelWithDebInfo>:-O1>)

add_library(eigenpca_test_support OBJECT data.cpp exercise.cpp)
target_link_libraries(eigenpca_test_support PUBLIC eigenpca::eigenpca)

add_executable(eigenpca_tests harness.cpp allocations.cpp reference.cpp
  analysis_test.cpp eigen_types_test.cpp errors_test.cpp fit_test.cpp model_test.cpp
  routes_test.cpp storage_test.cpp stream_test.cpp threads_test.cpp memory_test.cpp)
target_link_libraries(eigenpca_tests PRIVATE eigenpca_test_support Threads::Threads)

# The library hides its kernels, so their object files are linked in a second time.
if(TARGET eigenpca_avx2)
  target_sources(eigenpca_tests PRIVATE kernels_test.cpp)
  target_include_directories(eigenpca_tests PRIVATE ../src)
  target_compile_definitions(eigenpca_tests PRIVATE EIGENPCA_X86_KERNELS)
  target_link_libraries(eigenpca_tests PRIVATE eigenpca_avx2 eigenpca_avx512
                        "$<FILTER:$<TARGET_OBJECTS:eigenpca>,INCLUDE,/kernels/portable\\.cpp>")
endif()

# A set that the processor or the build lacks is reported as skipped.
foreach(set portable avx2 avx512)
  add_test(NAME ${set} COMMAND eigenpca_tests)
  set_tests_properties(${set} PROPERTIES ENVIRONMENT EIGENPCA_KERNELS=${set} SKIP_RETURN_CODE 77)
endforeach()

# For the fuzzer to see into the library, put -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.
if(EIGENPCA_FUZZ)
  add_executable(eigenpca_fuzz fuzz.cpp)
  target_link_libraries(eigenpca_fuzz PRIVATE eigenpca_test_support -fsanitize=fuzzer)
endif()
