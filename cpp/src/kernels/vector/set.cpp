// The floating-point kernels, compiled once for each instruction set under the name
// EIGENPCA_KERNELS.
#include "kernels/convert.hpp"
#include "kernels/vector/balanced.hpp"
#include "kernels/vector/characteristic.hpp"
#include "kernels/vector/lines.hpp"
#include "kernels/vector/pack.hpp"
#include "kernels/vector/probe.hpp"
#include "kernels/vector/product.hpp"
#include "kernels/vector/reflect.hpp"
#include "kernels/vector/thin.hpp"

namespace eigenpca::kernels {
namespace {

template <class T>
bool convert_with_halves(const void* cells, Cell type, Index count, T* out) {
  const char* const first = static_cast<const char*>(cells);
  Index done = 0;
  if constexpr (kIsFloat<T>) {
    for (; type == Cell::float16 && done + kLanes<T> <= count; done += kLanes<T>) {
      Simd<T>::store(out + done, Simd<T>::from_halves(first + 2 * done));
    }
  }
  return convert(first + 2 * done, type, count - done, out + done);
}

template <class T>
RealKernels<T> real_kernels() {
  static_assert(kPanelMultiple % kWidth<T> == 0 && kSlabDepth<T> % kWidth<T> == 0);
  static_assert(kRowMultiple % kTileRows == 0 && kWidth<T> % kTileRows == 0);
  RealKernels<T> all{kWidth<T>,
                     convert_with_halves<T>,
                     pack<T>,
                     tally<T>,
                     product<T>,
                     dots<T>,
                     combinations<T>,
                     probe<T>,
                     times_vector<T>,
                     transposed_times_vector<T>,
                     sparse_times<T>,
                     sparse_transposed_times<T>,
                     sparse_times_strip<T>};
  if constexpr (kHasWinograd) {
    all.balance = balance<T>;
    all.balanced_product = balanced_product<T>;
  }
  return all;
}

}  // namespace

KernelSet EIGENPCA_KERNELS() {
  return {nullptr, real_kernels<float>(), real_kernels<double>(), reflect, characteristic, {},
          true};
}

}  // namespace eigenpca::kernels
