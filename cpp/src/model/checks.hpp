// Checks of a model's arguments. Each throws std::invalid_argument.
#pragma once

#include "eigenpca/input.hpp"

namespace eigenpca {

void check_features(const Input& X, Index n_features);
void check_scores(const Input& Z, Index n_components);

[[noreturn]] void refuse_results(const OutputView& out);

// That the output is rows x cols of floats, and shares no memory with the input or within itself.
void check_output(const OutputView& out, Index rows, Index cols, const Input& input);

}  // namespace eigenpca
