#include "solvers/intermediates.hpp"

namespace eigenpca {

const ScaledMatrix& Intermediates::scaled_matrix() {
  if (!scaled_)
    scaled_.emplace(
        ScaledMatrix::by_moments_pass(job_.rows, job_.standardisation, guess_.get(), team_));
  return *scaled_;
}

bool Intermediates::was_formed_for(bool transposed, const Precision& precision) const {
  return !std::holds_alternative<Nothing>(normal_) && transposed == transposed_ &&
         precision == precision_;
}

const NormalMatrix* Intermediates::normal_matrix(bool transposed, const Precision& precision) {
  if (was_formed_for(transposed, precision) && !std::holds_alternative<Tridiagonalised>(normal_)) {
    return std::get_if<NormalMatrix>(&normal_);
  }
  drop_normal_matrix();
  std::optional<NormalMatrix> formed =
      transposed ? NormalMatrix::gram(job_, scaled_matrix(), precision, team_)
                 : NormalMatrix::covariance(job_, precision, team_);
  transposed_ = transposed;
  precision_ = precision;
  if (!formed) {
    normal_ = Overflowed{};
    return nullptr;
  }
  guess_ = formed->a.shared_scaling();
  return &normal_.emplace<NormalMatrix>(std::move(*formed));
}

const Tridiagonalised* Intermediates::tridiagonalised(bool transposed, const Precision& precision) {
  if (was_formed_for(transposed, precision) && std::holds_alternative<Tridiagonalised>(normal_)) {
    return &std::get<Tridiagonalised>(normal_);
  }
  if (normal_matrix(transposed, precision) == nullptr) return nullptr;
  NormalMatrix formed = std::get<NormalMatrix>(std::move(normal_));
  drop_normal_matrix();
  return &normal_.emplace<Tridiagonalised>(Tridiagonalised(job_, std::move(formed), team_));
}

std::optional<Tridiagonalised> Intermediates::take_tridiagonalised(bool transposed,
                                                                   const Precision& precision) {
  if (tridiagonalised(transposed, precision) == nullptr) return std::nullopt;
  std::optional<Tridiagonalised> taken(std::get<Tridiagonalised>(std::move(normal_)));
  drop_normal_matrix();
  return taken;
}

const NormalMatrix* Intermediates::kept_normal_matrix() const {
  const Tridiagonalised* decomposed = std::get_if<Tridiagonalised>(&normal_);
  return decomposed != nullptr ? &decomposed->normal : std::get_if<NormalMatrix>(&normal_);
}

}  // namespace eigenpca
