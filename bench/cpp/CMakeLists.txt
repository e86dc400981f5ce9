# The C++ benchmark, as a program outside the project would be built. bench/from_cpp.py runs it.
cmake_minimum_required(VERSION 3.21)
project(eigenpca_bench LANGUAGES CXX)

find_package(eigenpca REQUIRED)
find_package(OpenMP REQUIRED)
add_executable(calls calls.cpp)
target_compile_options(calls PRIVATE -march=native)
target_link_libraries(calls PRIVATE eigenpca::eigenpca OpenMP::OpenMP_CXX)
