# Configured by scripts/build.mjs, which supplies Emscripten and the pinned sources.
cmake_minimum_required(VERSION 3.20)
project(tfjs_backend_cwasm C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/cc/*.c kernels/*.c)
# The thread pool is the one file that differs between a binary with threads and one without.
list(FILTER SOURCES EXCLUDE REGEX "/src/cc/base/parallel\\.c$")

# Contraction would fuse a * b + c in one loop and not in another, so that a result depends on its position.
# A short loop that LLVM turns into memory.copy or memory.fill becomes a call out of wasm.
set(COMMON_OPTIONS -O2 -msimd128 -ffp-contract=off -fno-math-errno -DNDEBUG -mllvm=-disable-loop-idiom-all)
set(OUR_OPTIONS -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/src/cc -I${PROJECT_SOURCE_DIR})

# Adds the object library NAME: the runtime, the kernels and XNNPACK's microkernels for one instruction set.
# A static archive would not do, since the linker drops kernels that nothing but their constructor refers to.
function(add_kernels name tall_tile)
  set(microkernels ${XNNPACK_DIR}/src/f32-igemm/gen/f32-igemm-${tall_tile}-splat.c)
  set(byte_tiles 4c2s4-minmax-wasmsimd-dot16x2-ld128)
  if("-mrelaxed-simd" IN_LIST ARGN)
    list(APPEND byte_tiles 8c8-minmax-wasmsdot-u2 8c8-minmax-wasmusdot-u2)
  endif()
  foreach(tile ${byte_tiles})
    set(prefix ${XNNPACK_DIR}/src/qd8-f32-qc8w-gemm/gen/qd8-f32-qc8w-gemm)
    list(APPEND microkernels ${prefix}-1x${tile}.c ${prefix}-4x${tile}.c)
  endforeach()
  add_library(${name} OBJECT ${SOURCES} ${microkernels})
  target_compile_options(${name} PRIVATE ${COMMON_OPTIONS} ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${XNNPACK_DIR}/src ${XNNPACK_DIR}/include ${PTHREADPOOL_DIR}/include)
  set_source_files_properties(${microkernels} PROPERTIES COMPILE_OPTIONS "-include;math.h")
endfunction()
set_source_files_properties(${SOURCES} src/cc/base/parallel.c PROPERTIES COMPILE_OPTIONS "${OUR_OPTIONS}")

# These have no loop over a tensor's elements that the optimiser's unrolling and inlining would speed up. Those that run
# once for a program are made as small as can be.
file(GLOB PLANNERS CONFIGURE_DEPENDS
  src/cc/program/*.c kernels/*/rules.c kernels/*/*_rule.c kernels/linalg/einsum_equation.c src/cc/base/status.c)
list(FILTER PLANNERS EXCLUDE REGEX "/replay\\.c$")
file(GLOB DISPATCHERS CONFIGURE_DEPENDS
  src/cc/base/*.c src/cc/runtime/*.c src/cc/engines/window.c src/cc/engines/copy/copy.c src/cc/engines/gemm/method.c
  src/cc/engines/sparse/matrix.c src/cc/engines/sparse/product.c src/cc/engines/sparse/xnnpack.c
  src/cc/program/replay.c kernels/common/window_attrs.c kernels/conv/forward.c kernels/conv/method.c
  kernels/conv/gradient/kernels.c kernels/conv/winograd/cost.c kernels/elementwise/bias_activation.c
  kernels/linalg/einsum.c kernels/linalg/*matmul.c kernels/quantized/*.c src/cc/engines/gemm/byte_packing.c
  kernels/shape/*.c kernels/sparse/*.c)
list(FILTER DISPATCHERS EXCLUDE REGEX "/(decode|sequence|segment_reduction)\\.c$")
set_property(SOURCE ${DISPATCHERS} APPEND PROPERTY COMPILE_OPTIONS -Os)
set_property(SOURCE ${PLANNERS} APPEND PROPERTY COMPILE_OPTIONS -Oz)

add_kernels(kernels-simd 5x8-wasmsimd)
add_kernels(kernels-relaxed-simd 6x8-wasmrelaxedsimd-fma -mrelaxed-simd)

# Linked at -O1, which skips Binaryen: it takes far longer than the link, and it inlines the microkernels that
# must stay functions of their own to keep their accumulators in registers.
function(add_binary name kernels)
  add_executable(${name} src/cc/base/parallel.c $<TARGET_OBJECTS:${kernels}>)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)
  target_compile_options(${name} PRIVATE ${COMMON_OPTIONS})
  target_link_options(${name} PRIVATE
    -O1 --no-entry -sSTANDALONE_WASM -sDEFAULT_TO_CXX=0 -sASSERTIONS=0 -sERROR_ON_UNDEFINED_SYMBOLS=1
    -sSTACK_SIZE=1MB -sIMPORTED_MEMORY -sINITIAL_MEMORY=2MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
    -sEXPORTED_FUNCTIONS=__emscripten_stack_restore,_emscripten_stack_get_current
    -Wl,--compress-relocations -Wl,--strip-debug)
  if(name MATCHES "^threaded")
    # Emscripten refuses -sSHARED_MEMORY without its JS glue, so the linker is told directly.
    target_compile_options(${name} PRIVATE -DCWASM_THREADS -matomics -mbulk-memory)
    target_link_options(${name} PRIVATE -Wl,--shared-memory -Wl,--no-check-features)
  endif()
endfunction()

add_binary(simd kernels-simd)
add_binary(relaxed-simd kernels-relaxed-simd)
add_binary(threaded-simd kernels-simd)
add_binary(threaded-relaxed-simd kernels-relaxed-simd)

# For tests alone. The sanitizers' runtime needs Emscripten's glue, and a heap that never grows keeps the shim's
# views valid. The functions of base/host.h are added to the glue's when it starts.
function(add_test_build name)
  add_kernels(kernels-${name} 5x8-wasmsimd -O1 -g -Wno-pass-failed ${ARGN})
  add_executable(${name} src/cc/base/parallel.c $<TARGET_OBJECTS:kernels-${name}>)
  set_target_properties(${name} kernels-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  target_compile_options(${name} PRIVATE ${COMMON_OPTIONS} -g ${ARGN})
  target_link_options(${name} PRIVATE
    -O1 -g2 ${ARGN} --no-entry -sMODULARIZE -sENVIRONMENT=node -sSTACK_SIZE=4MB -sINITIAL_MEMORY=1400MB
    -sERROR_ON_UNDEFINED_SYMBOLS=0 -sWARN_ON_UNDEFINED_SYMBOLS=0
    -sEXPORTED_FUNCTIONS=__emscripten_stack_restore,_emscripten_stack_get_current)
endfunction()

add_test_build(sanitized -fsanitize=address,undefined -fno-sanitize-recover=all)
