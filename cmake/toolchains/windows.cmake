# 64-bit Windows, with the Clang and the MinGW headers of PyPI's ziglang. MinGW's own GCC can
# misalign AVX vectors on the stack (its bug 54412). The tests run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_CXX_COMPILER python-zig c++ -target x86_64-windows-gnu)
# Zig turns off every feature that is not named, and the 512-bit registers are one.
set(CMAKE_CXX_FLAGS_INIT "-g0 -fno-sanitize=undefined -mevex512")
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
