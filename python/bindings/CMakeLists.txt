# Only the interpreter knows the extension's suffix for sure; a cross build names it in Python_SOABI.
if(NOT CMAKE_CROSSCOMPILING)
  set(interpreter Interpreter)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS ${interpreter} Development.Module)
# pybind11 is asked for its headers alone: its own functions always need an interpreter.
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

# Zig's linker makes no bundles, and Python loads a shared library just as well.
if(APPLE AND CMAKE_CROSSCOMPILING)
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(_core MODULE WITH_SOABI ${sources})
target_link_libraries(_core PRIVATE eigenpca::eigenpca pybind11::headers)
target_compile_definitions(_core PRIVATE EIGENPCA_VERSION="${PROJECT_VERSION}")
