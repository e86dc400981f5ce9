cmake_minimum_required(VERSION 3.21)
project(eigenpca VERSION 0.2.0 LANGUAGES CXX)

option(EIGENPCA_LAPACK "Use LAPACK for the decompositions, if it is found" ON)
include(CMakeDependentOption)
cmake_dependent_option(EIGENPCA_VECTOR_KERNELS "Build the AVX2, AVX-512 or NEON kernels" ON
                       "NOT CMAKE_CXX_COMPILER_ID STREQUAL MSVC" OFF)
option(EIGENPCA_PYTHON "Build the Python extension, and install as the wheel is laid out" OFF)
option(EIGENPCA_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Compensated sums and exact shifts rely on each operation being rounded as it is written.
# Nothing reads errno or the floating-point flags, which would keep loops from being vectorised.
set(eigenpca_arithmetic -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(MSVC)
  add_compile_options(/permissive- /utf-8 /bigobj)
  # The second lets a mutex work where another package has loaded an older msvcp140.dll.
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
  list(TRANSFORM eigenpca_arithmetic PREPEND /clang:)
  if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
    set(eigenpca_arithmetic /fp:precise)
  endif()
else()
  add_compile_options(-Wall -Wextra -Wpedantic)
endif()
if(WIN32)
  # A program finds the DLLs that lie beside it.
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
endif()

# Debian's Eigen 3.4.0 rejects a version range, so none is asked for.
find_package(Eigen3 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
message(STATUS "eigenpca: Eigen ${Eigen3_VERSION} from ${Eigen3_DIR}")
find_package(Threads REQUIRED)
if(EIGENPCA_LAPACK)
  include(cmake/Lapack.cmake)
endif()

add_subdirectory(cpp)
include(cmake/Kernels.cmake)
if(EIGENPCA_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(EIGENPCA_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
include(cmake/Install.cmake)
