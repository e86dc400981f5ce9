// The vector kernel set. Compiled once for AVX2 and once for AVX-512.
#include "kernels/vector/lines.hpp"
#include "kernels/vector/pack.hpp"
#include "kernels/vector/probe.hpp"
#include "kernels/vector/product.hpp"
#ifdef __AVX512F__
#include "kernels/vector/pack_bytes.hpp"
#endif

namespace eigenpca::kernels {
namespace {

template <class T>
RealKernels<T> real_kernels() {
  static_assert(kPanelMultiple % kWidth<T> == 0 && kSlabDepth<T> % kWidth<T> == 0);
  static_assert(kRowMultiple % kTileRows == 0 && kLanes<T> % kTileRows == 0);
  return {kWidth<T>,       pack<T>,
          tally<T>,        product<T>,
          times_vector<T>, transposed_times_vector<T>,
          sparse_times<T>, sparse_transposed_times<T>};
}

}  // namespace

#ifdef __AVX512F__
KernelSet avx512_kernels() {
  const ByteKernels bytes{kWidth<Quad>, pack_bytes, multiply<Quad, true>};
  return {"avx512", real_kernels<float>(), real_kernels<double>(), bytes, probe};
}
#else
KernelSet avx2_kernels() {
  return {"avx2", real_kernels<float>(), real_kernels<double>(), {}, probe};
}
#endif

}  // namespace eigenpca::kernels
