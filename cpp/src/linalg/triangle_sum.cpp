#include "linalg/triangle_sum.hpp"

#include <algorithm>
#include <utility>

#include "base/tuning.hpp"
#include "linalg/decompositions.hpp"

namespace eigenpca {

Index TriangleSum::level_of(Index additions) {
  Index level = 0;
  while ((additions /= tuning.triangles_per_level) > 0) ++level;
  return level;
}

void TriangleSum::add_rows(Eigen::MatrixXd& rows, int threads) {
  Term lowest{{}, 0};
  if (!terms_.empty() && level_of(terms_.front().additions) == 0) {
    lowest = std::move(terms_.front());
    terms_.erase(terms_.begin());
  } else {
    lowest.triangle = Eigen::MatrixXd::Zero(rows.cols(), rows.cols());
  }
  absorb_rows(lowest.triangle, rows, threads);
  ++lowest.additions;
  add(std::move(lowest), threads);
}

void TriangleSum::add(Term term, int threads) {
  auto place = terms_.begin();
  while (place != terms_.end() && level_of(place->additions) <= level_of(term.additions)) {
    if (level_of(place->additions) < level_of(term.additions)) {
      ++place;
      continue;
    }
    absorb_rows(place->triangle, term.triangle, threads);
    term = {std::move(place->triangle), place->additions + term.additions};
    place = terms_.erase(place);
  }
  terms_.insert(place, std::move(term));
}

void TriangleSum::add(const TriangleSum& other, int threads) {
  for (const Term& term : other.terms_) add(term, threads);
}

Eigen::MatrixXd TriangleSum::total(int threads) const {
  Eigen::MatrixXd triangle = terms_.back().triangle;
  for (std::size_t i = 0; i + 1 < terms_.size(); ++i) {
    Eigen::MatrixXd rows = terms_[i].triangle;
    absorb_rows(triangle, rows, threads);
  }
  return triangle;
}

Index TriangleSum::depth() const {
  if (terms_.empty()) return 0;
  const Index additions = terms_.back().additions;
  return std::min(additions, (level_of(additions) + 1) * tuning.triangles_per_level);
}

}  // namespace eigenpca
