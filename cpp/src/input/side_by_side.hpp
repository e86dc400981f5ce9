// A table whose columns lie apart and may differ in type, as a data frame's do. Each window is
// gathered as it is asked for, so the whole is never copied.
#pragma once

#include <vector>

#include "input/source.hpp"

namespace eigenpca {

// Its cells are float if that holds them all and any column is of floats, and else double.
class SideBySide final : public Source {
 public:
  // Each is n x 1. They must outlive it.
  explicit SideBySide(const std::vector<DenseView>& columns);

  Shape shape() const override { return shape_; }
  Window window(Span rows, Span cols) const override;
  Index entries_before(Index /*row*/) const override { return 0; }
  kernels::Lookahead locate(Span /*rows*/, Span /*cols*/) const override { return {}; }

 private:
  template <class T>
  Window gathered(Span rows, Span cols) const;

  const std::vector<DenseView>& columns_;
  std::vector<Type> types_;
  Shape shape_;
};

}  // namespace eigenpca
