// Checks of the arguments that every way of fitting shares. Each throws std::invalid_argument.
#pragma once

#include <string>
#include <vector>

#include "solvers/request.hpp"

namespace eigenpca {

// `limit` is the most components there are, and `whose` completes "... that <whose>".
Request request_for(const Selection& selection, Index limit, const char* whose, double epsilon);

// The same for rows of this shape, where n counts the rows of positive weight.
Request request_for_rows(const Selection& selection, Index n, Index d, double epsilon);

// Refuses rows that leave no divisor for the variances, and returns total_weight - ddof.
double checked_divisor(Index n, double total_weight, bool weighted, double ddof);

void check_ddof(double ddof);
void check_has_columns(Index cols);
void check_names(const std::vector<std::string>& names, Index cols);

void check_features(const Input& X, Index n_features);
void check_scores(const Input& Z, Index n_components);

// That the output is rows x cols of floats, and shares no memory with the input or within itself.
void check_output(const OutputView& out, Index rows, Index cols, const Input& input);

}  // namespace eigenpca
