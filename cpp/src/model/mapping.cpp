// Model::project and Model::recover: check the arguments, pick a route, explain a failure.
#include "model/mapping.hpp"

#include <atomic>
#include <limits>
#include <stdexcept>
#include <string>

#include "base/tuning.hpp"
#include "model/checks.hpp"
#include "model/dense_scores.hpp"
#include "model/output.hpp"
#include "model/packed_components.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// So few rows are mapped one by one, which is quicker than packing the components for them.
constexpr Index kFewRows = 6;
// Projection packs nothing in any case, and takes more rows than this together.
constexpr Index kFewRowsToProject = 1;
// Past this many, Winograd's product repays packing the rows, if the components are kept packed.
constexpr Index kMostThinIfBalanced = 160;

Naming naming_for(const ModelState& model, Direction direction) {
  if (direction == Direction::project) return model.naming();
  return {"Z", nullptr, "scores must be finite"};
}

const std::vector<Index>& places_for(const ModelState& model, Direction direction) {
  static const std::vector<Index> all;
  return direction == Direction::project ? model.places : all;
}

void blank_left_out(const ModelState& model, const OutputView& out) {
  const auto unknown = std::numeric_limits<double>::quiet_NaN();
  for (Index row = 0; row < out.rows && !model.left_out.empty(); ++row) {
    for (const Index j : model.left_out) store_cell(unknown, out, row, j);
  }
}

template <class T>
bool project_dense(const ModelState& model, const Rows& rows, const OutputView& out, Team& team) {
  const bool is_packed_and_balanced =
      std::is_same_v<T, float> && !model.is_huge() && suits_balancing(model);
  if (model.n_components() > tuning.most_thin_components &&
      rows.n_rows() > (is_packed_and_balanced ? kMostThinIfBalanced : tuning.most_thin_rows)) {
    return map_blocks<T>(model, Direction::project, rows, out, team);
  }
  std::atomic<bool> finite = true;
  score_dense_rows<T>(model, rows, false, team,
                      [&](const Block& block, Index first, Matrix& scores) {
                        if (model.origin.whiten)
                          scores *= model.to_scores.segment(first, scores.cols()).asDiagonal();
                        if (!store(scores, out, block.rows.first, first)) finite = false;
                      });
  return finite;
}

template <class T>
bool map_in(const ModelState& model, Direction direction, const Input& in, const OutputView& out,
            int threads, const Progress& progress) {
  const bool projects = direction == Direction::project;
  // So few rows are no reason to copy a huge model.
  const bool has_row_route = std::is_same_v<T, double> || !model.is_huge();
  const std::vector<Index>& places = places_for(model, direction);
  if (in.dense() != nullptr && places.empty() &&
      in.rows() <= (projects && has_row_route ? kFewRowsToProject : kFewRows)) {
    const auto by_row = has_row_route ? map_row_by_row<T> : map_row_by_row<double>;
    const bool finite = by_row(model, direction, *in.dense(), out, threads);
    if (progress) progress(in.rows(), in.rows());
    return finite;
  }
  Team team(thread_count(threads, mapping_flops(model, in.rows())), &progress);
  if (in.dense() != nullptr && kernels::active_set().has_fixed_sums) team.share_workers();
  const bool finite =
      with_columns(Rows(in, {}, team, naming_for(model, direction)), places, [&](const Rows& rows) {
        return !projects          ? map_blocks<T>(model, direction, rows, out, team)
               : rows.is_sparse() ? project_sparse<T>(model, rows, out, team)
                                  : project_dense<T>(model, rows, out, team);
      });
  if (finite) team.finish();
  return finite;
}

void map(const ModelState& model, Direction direction, const Input& given, OutputView out,
         int threads, const Progress& progress) {
  const bool projects = direction == Direction::project;
  const Index from = projects ? model.cols() : model.n_components();
  const Index to = projects ? model.n_components() : model.cols();
  const Input in = given.as_rows_of(from);
  out = as_rows_like(out, given, in);
  projects ? check_features(in, from) : check_scores(in, from);
  check_threads(threads);
  check_output(out, in.rows(), to, in);

  const bool in_float = is_short_float(in.type()) && out.type == Type::float32 && model.fits_float;
  if (!(in_float ? map_in<float>(model, direction, in, out, threads, progress)
                 : map_in<double>(model, direction, in, out, threads, progress))) {
    Team alone(1, &progress);
    with_columns(Rows(in, {}, alone, naming_for(model, direction)), places_for(model, direction),
                 [](const Rows& rows) { rows.refuse_non_finite(); });
    if (!in_float || !map_in<double>(model, direction, in, out, threads, progress))
      refuse_results(out);
  }
  if (!projects) blank_left_out(model, out);
}

}  // namespace

void Model::project(const Input& X, const Output& Z, int threads, const Progress& progress) const {
  map(*state_, Direction::project, X, Z.view(), threads, progress);
}

void Model::recover(const Input& Z, const Output& X, int threads, const Progress& progress) const {
  map(*state_, Direction::recover, Z, X.view(), threads, progress);
}

}  // namespace eigenpca
