// A QR factorisation that rows are added to for ever, without drift.
//
// Each time a triangle R takes in rows, all of it is rounded again, and after m additions it is off
// by about sqrt(m) roundoffs: half the contract's floor after a million. So it is summed as a tree.
// With b = tuning.triangles_per_level, a triangle of level l holds from b^l to b^(l + 1) additions,
// and takes in only triangles of its own level. No row is then rounded more than b times a level.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace eigenpca {

class TriangleSum {
 public:
  struct Term {
    Eigen::MatrixXd triangle;  // upper
    Index additions;
  };

  // The terms' R'R add up to that of all the rows. They are of rising level, one of each at most.
  const std::vector<Term>& terms() const { return terms_; }

  // The rows are overwritten.
  void add_rows(Eigen::MatrixXd& rows, int threads);
  void add(Term term, int threads);
  void add(const TriangleSum& other, int threads);

  // One triangle for all the rows, of which there must be some.
  Eigen::MatrixXd total(int threads) const;

  // The most times that any row has been rounded.
  Index depth() const;

  static Index level_of(Index additions);

 private:
  std::vector<Term> terms_;
};

}  // namespace eigenpca
