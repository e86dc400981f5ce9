#include "solvers/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/basis.hpp"
#include "passes/products.hpp"

namespace eigenpca {
namespace {

// In roundoffs of the largest singular value: the error of centring, Householder QR and the SVD.
constexpr double kSvdRoundoffs = 128;

}  // namespace

Matrix components_from_left(const ScaledMatrix& a, const Matrix& left, Index n_orthogonal,
                            Team& team) {
  Matrix components = combine_rows(a.oriented(false), left, team);
  n_orthogonal = std::min(n_orthogonal, left.rows());
  for (Index i = 0; i < n_orthogonal; ++i) components.row(i) *= 1 / components.row(i).norm();
  if (n_orthogonal == 0) {
    orthonormalise_rows(components, team.size());
  } else if (n_orthogonal < left.rows()) {
    Basis basis(components.cols(), team);
    basis.append(components.topRows(n_orthogonal));
    Matrix others = components.bottomRows(left.rows() - n_orthogonal);
    basis.orthonormalise(others);
    components.bottomRows(others.rows()) = others;
  }
  return components;
}

Vector padded(const Job& job, const Vector& values, Index size) {
  const Index rank = std::min(values.size(), job.greatest_rank());
  Vector all = Vector::Zero(size);
  all.head(rank) = values.head(rank).cwiseMax(0);
  return all;
}

Spectrum spectrum_of(const Job& job, const ScaledMatrix& a, const Vector& values,
                     Matrix components) {
  const Index count = components.rows();
  Spectrum spectrum{{values.head(count), std::move(components)},
                    a.shared_scaling(),
                    values.segment(count, job.request.limit - count)};
  spectrum.error_estimate = least_error_estimate(spectrum.pairs.values, job.request.contract);
  return spectrum;
}

double least_error_estimate(const Vector& values, const Contract& contract) {
  if (values[0] <= 0) return 0;
  return kSvdRoundoffs * kRoundoff<double> * std::sqrt(values[0]) /
         contract.allowance(values[values.size() - 1], values[0]);
}

}  // namespace eigenpca
