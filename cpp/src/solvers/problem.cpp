#include "solvers/problem.hpp"

#include "linalg/basis.hpp"
#include "rows/products.hpp"

namespace eigenpca {

Standard standardise(const Moments& moments, bool scale, double divisor) {
  const auto norms = moments.norms.array();
  Standard standard{moments.frame(), 1, Vector::Ones(norms.size()), {}};
  if (scale) {
    standard.unit = std::sqrt(divisor);
    standard.frame.factor = (norms > 0).select(norms.inverse(), 1);
    standard.scale = (norms > 0).select(norms / standard.unit, 1);
    const auto scales = standard.scale.array();
    if (!scales.allFinite() || !scales.inverse().allFinite()) refuse_range();
  } else if (norms.maxCoeff() > 0) {
    standard.unit = std::ldexp(1.0, std::ilogb(norms.maxCoeff()));
    standard.frame.factor.setConstant(1 / standard.unit);
    // Such variances would be refused in the end, and meanwhile factor * root weight may overflow.
    if (standard.unit / std::sqrt(divisor) < 1e-200) refuse_range();
  }
  if (!standard.frame.factor.allFinite()) refuse_range();
  standard.squares = (norms * standard.frame.factor.array()).square();
  return standard;
}

void Problem::adopt(const Moments& moments) {
  if (!measured_) standard_ = standardise(moments, scale_, divisor_);
}

void Problem::measure() {
  if (measured_) return;
  Frame frame = guess_frame(rows, center);
  if (standard_.squares.size() > 0 && !rows.is_sparse()) frame.shift = standard_.frame.shift;
  const ColumnTotals totals = trusted_totals(rows, frame, center, team);
  adopt(moments_from(rows, frame, totals, center));
  measured_ = true;
}

Matrix components_from_left(const Problem& problem, const Matrix& left, Index trusted) {
  Matrix components = combine_rows(problem.rows, problem.standard().frame, left, problem.team);
  trusted = std::min(trusted, left.rows());
  for (Index i = 0; i < trusted; ++i) components.row(i) *= 1 / components.row(i).norm();
  if (trusted == 0) {
    orthonormalise_rows(components, problem.team.size());
  } else if (trusted < left.rows()) {
    Basis basis(components.cols(), problem.team);
    basis.append(components.topRows(trusted));
    Matrix others = components.bottomRows(left.rows() - trusted);
    basis.orthonormalise(others);
    components.bottomRows(others.rows()) = others;
  }
  return components;
}

}  // namespace eigenpca
