#include "exercise.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "data.hpp"

namespace eigenpca::test {
namespace {

// Wider accumulators take long, and a file of a few kilobytes holds one only if it has no rows.
constexpr Index kWidest = 40;

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

template <class Dense>
void require_finite(const Dense& values, const char* what) {
  const auto finite = [](double value) { return std::isfinite(value); };
  require(std::all_of(values.data(), values.data() + values.size(), finite),
          std::string(what) + " is not finite");
}

// False if the call is refused.
bool attempt(const std::function<void()>& call) {
  try {
    call();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  } catch (const std::runtime_error&) {
    return false;
  }
}

template <class Saved>
void require_loadable(const std::string& bytes) {
  try {
    Saved::from_bytes(bytes);
  } catch (const std::invalid_argument& error) {
    require(false, std::string("what was saved does not load: ") + error.what());
  }
}

template <class Real>
void map_both_ways(const Model& model, const Input& X) {
  RowMatrix<Real> Z(X.rows(), model.n_components());
  RowMatrix<Real> back(X.rows(), model.n_features());
  if (!attempt([&] { model.project(X, Z, 1); })) return;
  require_finite(Z, "a score");
  if (attempt([&] { model.recover(Z, back, 1); })) require_finite(back, "a recovered cell");
}

void check_model(const Model& model) {
  require_finite(model.components(), "a component");
  require_finite(model.singular_values(), "a singular value");
  require_finite(model.explained_variance_ratio(), "a ratio");
  require_loadable<Model>(model.to_bytes());
}

void use(const Model& model) {
  check_model(model);
  if (model.center()) require_finite(model.correlations(), "a correlation");
  for (const LimitForm form : {LimitForm::new_rows, LimitForm::training, LimitForm::pls_toolbox}) {
    attempt([&] { model.t2_limit(0.05, form); });
    attempt([&] { model.q_limit(0.05, form); });
  }
  const Compressed sparse(mostly_zeros(8, model.n_features(), 0.3));
  const Stored floats(sparse.values(), Type::float32);
  for (const Input& X : {Input(floats.view()), Input(floats.rows(0, 1)), Input(sparse.view())}) {
    map_both_ways<float>(model, X);
    map_both_ways<double>(model, X);
    for (const Statistic statistic :
         {Statistic::cos2, Statistic::q_residual, Statistic::hotelling_t2,
          Statistic::q_contributions, Statistic::t2_contributions}) {
      Table out(X.rows(), model.width_of(statistic));
      if (attempt([&] { model.measure(statistic, X, out, 1); })) require_finite(out, "a statistic");
    }
    attempt(
        [&] { require(std::isfinite(model.error_ratio(X, {}, 1)), "error_ratio is not finite"); });
  }
  attempt([&] { check_model(model.truncate(1)); });
  attempt([&] { check_model(model.truncate(Selection{{}, 0.9})); });
}

void fit_and_save(const Accumulator& total, const Options& options) {
  attempt([&] { check_model(total.fit(options)); });
  attempt([&] { require_loadable<Accumulator>(total.to_bytes()); });
}

void use(Accumulator total) {
  const Index d = total.n_features().value_or(3);
  if (d > kWidest) return;
  static const Table rows = measurements(1024, kWidest);
  Options options;
  fit_and_save(total, options);
  attempt([&] { total.update(rows.topLeftCorner(3, d)); });
  options.scale = true;
  options.variance = 0.9;
  fit_and_save(total, options);
  attempt([&] { total.merge(total); });
  attempt([&] { total.update(rows.topLeftCorner(1024, d)); });
  options = keeping(1, Solver::svd);
  options.center = false;
  fit_and_save(total, options);
}

}  // namespace

std::vector<std::string> sample_files() {
  const std::vector<std::string> names{"a", "", "ccc"};
  Options options = keeping(2);
  options.scale = options.whiten = true;
  options.feature_names = names;
  const Table X = measurements(1100, 3);
  std::vector<std::string> files{fit(X, options).to_bytes(), fit(X.topRows(2)).to_bytes(),
                                 fit_covariance(covariance(X)).to_bytes(),
                                 Accumulator().to_bytes()};
  const auto add_stream = [&](Accumulator total, const Table& rows, const Weights& weights) {
    total.update(rows, weights, {}, names);
    files.push_back(total.to_bytes());
  };
  add_stream(Accumulator(), X.topRows(3), whole_weights(3));
  add_stream(Accumulator(), X, {});
  add_stream(Accumulator(), planted(1100, 3, falling(3, 1e-9)), {});
  add_stream(Accumulator(1), planted(1100, 3, {2, 1}), {});
  return files;
}

bool exercise(const std::string& bytes) {
  std::optional<Model> model;
  std::optional<Accumulator> total;
  attempt([&] { model = Model::from_bytes(bytes); });
  attempt([&] { total.emplace(Accumulator::from_bytes(bytes, 1)); });
  if (model) use(*model);
  if (total) use(*total);
  return model || total;
}

}  // namespace eigenpca::test
