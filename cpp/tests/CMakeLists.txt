add_executable(eigenpca_tests harness.cpp data.cpp reference.cpp fit_test.cpp)
target_link_libraries(eigenpca_tests PRIVATE eigenpca::eigenpca Threads::Threads)
target_compile_definitions(eigenpca_tests PRIVATE $<TARGET_PROPERTY:eigenpca,COMPILE_DEFINITIONS>)
# The time goes into the library, so optimising the tests further only slows the build.
target_compile_options(eigenpca_tests PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

# A set that the processor or the build lacks is reported as skipped.
foreach(set portable avx2 avx512)
  add_test(NAME ${set} COMMAND eigenpca_tests)
  set_tests_properties(${set} PROPERTIES ENVIRONMENT EIGENPCA_KERNELS=${set} SKIP_RETURN_CODE 77)
endforeach()
