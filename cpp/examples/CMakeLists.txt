# A project of its own that uses eigenpca. docs/cpp.md has the commands that build it.
cmake_minimum_required(VERSION 3.21)
project(eigenpca_examples LANGUAGES CXX)

set(EIGENPCA_SOURCE "" CACHE PATH "A checkout to build eigenpca from, instead of an installed copy")
if(EIGENPCA_SOURCE)
  add_subdirectory(${EIGENPCA_SOURCE} eigenpca)
else()
  find_package(eigenpca 0.2 REQUIRED)
endif()

foreach(example quickstart project_rows tour)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE eigenpca::eigenpca)
endforeach()
