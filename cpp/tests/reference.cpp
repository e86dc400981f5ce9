#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness.hpp"

namespace eigenpca::test {
namespace {

// False if the two are orthogonal already.
bool rotate_apart(double* a, double* b, Index count, double negligible) {
  const double aa = dot(a, a, count);
  const double bb = dot(b, b, count);
  const double ab = dot(a, b, count);
  if (std::min(aa, bb) <= negligible || std::abs(ab) <= 1e-14 * std::sqrt(aa) * std::sqrt(bb)) {
    return false;
  }
  const double cotangent = (bb - aa) / (2 * ab);
  const double tangent =
      std::copysign(1, cotangent) / (std::abs(cotangent) + std::hypot(1, cotangent));
  const double c = 1 / std::hypot(1, tangent);
  for (Index i = 0; i < count; ++i) {
    const double old = a[i];
    a[i] = c * (old - tangent * b[i]);
    b[i] = c * (b[i] + tangent * old);
  }
  return true;
}

// One-sided Jacobi: once the lines are orthogonal, their lengths are the singular values.
Values singular_values_of(const Table& A) {
  const Index count = std::min(A.rows(), A.cols());
  const Index size = std::max(A.rows(), A.cols());
  const bool tall = A.rows() > A.cols();
  Table lines = table(count, size, [&](Index i, Index j) { return tall ? A(j, i) : A(i, j); });
  const double negligible = 1e-34 * dot(A.data(), A.data(), A.size());
  bool moved = true;
  for (int sweep = 0; moved; ++sweep) {
    CHECK(sweep < 60);
    moved = false;
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < i; ++j)
        moved |= rotate_apart(&lines(i, 0), &lines(j, 0), size, negligible);
    }
  }
  Values values(count);
  for (Index i = 0; i < count; ++i) values[i] = std::sqrt(dot(&lines(i, 0), &lines(i, 0), size));
  std::sort(values.rbegin(), values.rend());
  return values;
}

const double* component(const Model& model, Index i) {
  return model.components().data() + i * model.n_features();
}

void check_component(const Model& model, Index i, const Reference& reference, double rtol) {
  const Table& A = reference.A;
  const Index d = A.cols();
  const double* v = component(model, i);
  const double s1 = reference.singular_values[0];
  const double s = reference.singular_values.at(i);
  const double allow = rtol * s + 1e-13 * s1;
  Values image(A.rows());
  Values residual(model.n_features());
  for (Index row = 0; row < A.rows(); ++row) {
    const double* a = A.data() + row * d;
    const double score = image[row] = dot(a, v, d);
    for (Index j = 0; j < d; ++j) residual[j] += score * a[j];
  }
  for (Index j = 0; j < model.n_features(); ++j) residual[j] -= s * s * v[j];
  CHECK_NEAR(model.singular_values()[i], s, allow);
  CHECK_NEAR(length(image), s, allow);
  CHECK_NEAR(length(residual), 0, s1 * allow);
  for (Index other = 0; other <= i; ++other) {
    CHECK_NEAR(dot(v, component(model, other), model.n_features()), other == i ? 1 : 0, rtol);
  }
  double peak = 0;
  for (Index j = 0; j < d; ++j) peak = std::max(peak, std::abs(v[j]));
  CHECK(*std::find_if(v, v + d, [&](double x) { return std::abs(x) >= 0.999 * peak; }) > 0);
}

}  // namespace

double rtol_of(Type type) { return type == Type::float32 || type == Type::float16 ? 1e-5 : 1e-9; }

Reference::Reference(const Table& X, const Options& options, Values known_spectrum)
    : A(X.rows(), X.cols()), singular_values(std::move(known_spectrum)) {
  const Index n = X.rows();
  Values weights(n, 1);
  if (const auto& given = options.weights.view()) {
    std::copy_n(static_cast<const double*>(given->data), n, weights.begin());
  }
  double total = 0;
  for (const double weight : weights) total += weight;
  divisor = total - options.ddof;
  // Means are taken about a row that counts, so that a constant column becomes exactly 0.
  const Index d = X.cols();
  const Index counted = std::max_element(weights.begin(), weights.end()) - weights.begin();
  const Values origin = options.center ? Values(&X(counted, 0), &X(counted, 0) + d) : Values(d);
  Values shift(d);
  for (int round = 0; options.center && round < 2; ++round) {
    Values sums(d);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < d; ++j) sums[j] += weights[i] * (X(i, j) - origin[j] - shift[j]);
    }
    for (Index j = 0; j < d; ++j) shift[j] += sums[j] / total;
  }
  variance.resize(d);
  for (Index i = 0; i < n; ++i) {
    const double root = std::sqrt(weights[i]);
    for (Index j = 0; j < d; ++j) {
      const double a = A(i, j) = (X(i, j) - origin[j] - shift[j]) * root;
      variance[j] += a * a;
    }
  }
  for (Index j = 0; j < d; ++j) {
    mean.push_back(origin[j] + shift[j]);
    scale.push_back(options.scale && variance[j] > 0 ? std::sqrt(variance[j] / divisor) : 1);
    variance[j] /= divisor * scale[j] * scale[j];
    for (Index i = 0; options.scale && i < n; ++i) A(i, j) /= scale[j];
  }
  if (singular_values.empty()) singular_values = singular_values_of(A);
  singular_values.resize(std::min(n, X.cols()));
}

void check_contract(const Model& model, const Reference& reference, Type type) {
  const double rtol = rtol_of(type);
  CHECK(model.n_features() >= reference.A.cols() && model.report().error_estimate <= 1);
  double total = 0;
  for (Index j = 0; j < reference.A.cols(); ++j) {
    const double deviation = std::sqrt(reference.variance[j]) * reference.scale[j];
    CHECK_NEAR(model.mean()[j], reference.mean[j],
               rtol * deviation + 0x1p-52 * std::abs(reference.mean[j]));
    CHECK_NEAR(model.scale()[j], reference.scale[j], rtol * reference.scale[j]);
    CHECK_NEAR(model.feature_variance()[j], reference.variance[j], rtol * reference.variance[j]);
    total += reference.variance[j];
  }
  CHECK_NEAR(model.total_variance(), total, rtol * total);
  for (Index i = 0; i < model.n_components(); ++i) {
    const Case of("component", i, "by", model.report().solver, model.report().precision);
    check_component(model, i, reference, rtol);
    const double variance = std::pow(model.singular_values()[i], 2) / reference.divisor;
    CHECK_NEAR(model.explained_variance()[i], variance, 1e-13 * variance);
    CHECK_NEAR(model.explained_variance_ratio()[i], total > 0 ? variance / total : 0, rtol);
  }
}

Reference by_dense_route(const Table& X, Options options) {
  options.solver = X.rows() > X.cols() ? Solver::covariance : Solver::gram;
  const Model model = fit(X, options);
  const double* values = model.singular_values().data();
  Reference reference(X, options, {values, values + model.n_components()});
  check_contract(model, reference);
  return reference;
}

Values standardised(const Model& model, const Table& X, Index i) {
  Values row(X.cols());
  for (Index j = 0; j < X.cols(); ++j) row[j] = (X(i, j) - model.mean()[j]) / model.scale()[j];
  return row;
}

Values scores(const Model& model, const Values& row) {
  Values t(model.n_components());
  for (Index i = 0; i < model.n_components(); ++i) {
    t[i] = dot(component(model, i), row.data(), model.n_features());
  }
  return t;
}

Values combined(const Model& model, const Values& scores) {
  const Index d = model.n_features();
  Values row(d);
  for (Index i = 0; i < model.n_components(); ++i) {
    const double* v = component(model, i);
    for (Index j = 0; j < d; ++j) row[j] += scores[i] * v[j];
  }
  return row;
}

double dot(const double* a, const double* b, Index count) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

double length(const Values& values) {
  return std::sqrt(dot(values.data(), values.data(), static_cast<Index>(values.size())));
}

}  // namespace eigenpca::test
