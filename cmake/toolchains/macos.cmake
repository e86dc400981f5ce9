# macOS on Apple silicon, with the Clang, the headers and the linker of PyPI's ziglang.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_CXX_COMPILER python-zig c++ -target aarch64-macos.11.0)
set(CMAKE_CXX_FLAGS_INIT "-g0 -fno-sanitize=undefined")
# There is no install_name_tool here to change a library's search path when it is installed.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
