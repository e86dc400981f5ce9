// Memory that starts on a cache line, so that no vector load straddles two. Not initialised.
#pragma once

#include <cstddef>
#include <memory>

#include "linalg/matrix.hpp"
#include "platform/memory.hpp"

namespace eigenpca {

template <class T>
class Aligned {
 public:
  static constexpr Index kCellsPerLine = 64 / sizeof(T);

  Aligned() = default;

  explicit Aligned(Index count) : memory_(new T[count + kCellsPerLine]) {
    std::size_t bytes = (count + kCellsPerLine) * sizeof(T);
    void* first = memory_.get();
    data_ = static_cast<T*>(std::align(kCellsPerLine * sizeof(T), 0, first, bytes));
    prefer_huge_pages(first, bytes);
  }

  T* data() const { return data_; }

 private:
  std::unique_ptr<T[]> memory_;
  T* data_ = nullptr;
};

}  // namespace eigenpca
