# The vector kernels: one source, compiled for each instruction set, and picked at run time.
# A set is the header cpp/src/kernels/vector/simd_<name>.hpp and a line of the table at the end.

# Compiles a set's three parts under the given name, for `target` to link.
#   FLAGS        what the set needs
#   DOT_FLAGS    what its integer dot products need besides
function(compile_kernel_set target set name)
  cmake_parse_arguments(PARSE_ARGV 3 its "" "" "FLAGS;DOT_FLAGS")
  foreach(part kernels integers dot_integers)
    set(objects eigenpca_${name}_${part})
    string(REGEX REPLACE "^kernels" set source ${part})
    string(REPLACE dot_ "" source ${source})
    add_library(${objects} OBJECT ${PROJECT_SOURCE_DIR}/cpp/src/kernels/vector/${source}.cpp)
    target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
    target_compile_definitions(${objects} PRIVATE EIGENPCA_KERNELS=${name}_${part}
      EIGENPCA_SIMD_HEADER="kernels/vector/simd_${set}.hpp")
    # GCC 12's own intrinsics set off its warnings about uninitialised values. On Arm it moves loads
    # up before it allots registers, which would push the tile out of them.
    target_compile_options(${objects} PRIVATE ${its_FLAGS} ${eigenpca_arithmetic} -Wno-pedantic
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized -Wno-psabi -fno-schedule-insns>)
    if(part STREQUAL dot_integers)
      target_compile_definitions(${objects} PRIVATE EIGENPCA_DOT_PRODUCTS)
      target_compile_options(${objects} PRIVATE ${its_DOT_FLAGS})
    endif()
    target_sources(${target} INTERFACE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

# The features are those that processor_has() knows. Each is also the flag -m<feature>, unless
# `ARGN` gives the flags for the dot products.
function(kernel_set name processors features dot_feature)
  set(eigenpca_all_sets ${eigenpca_all_sets} ${name} PARENT_SCOPE)
  if(NOT EIGENPCA_VECTOR_KERNELS OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(${processors})$")
    return()
  endif()
  separate_arguments(flags UNIX_COMMAND "${features}")
  list(TRANSFORM flags PREPEND -m)
  set(dot_flags ${ARGN})
  if(NOT dot_flags)
    set(dot_flags -m${dot_feature})
  endif()
  compile_kernel_set(eigenpca_objects ${name} ${name} FLAGS ${flags} DOT_FLAGS ${dot_flags})
  set(eigenpca_built_sets ${eigenpca_built_sets} ${name} PARENT_SCOPE)
  set(table "${table}EIGENPCA_SET(${name}, \"${features}\", \"${dot_feature}\")\n" PARENT_SCOPE)
endfunction()

# From the narrowest to the widest.
kernel_set(avx2   "x86_64|AMD64"  "avx2 fma f16c"                          avxvnni)
kernel_set(avx512 "x86_64|AMD64"  "avx512f avx512bw avx512dq avx512vl fma" avx512vnni)
kernel_set(neon   "aarch64|arm64" ""                                       dotprod
           $<$<NOT:$<PLATFORM_ID:Darwin>>:-march=armv8.2-a+dotprod>)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kernel_sets.inc CONTENT "${table}\n")
set_property(SOURCE ${PROJECT_SOURCE_DIR}/cpp/src/kernels/dispatch.cpp TARGET_DIRECTORY eigenpca_objects
             PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
