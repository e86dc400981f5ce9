#include "base/request.hpp"

#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace eigenpca {

using std::to_string;

Index Request::count_among(const Eigen::VectorXd& values, double trace, double margin) const {
  if (count) return *count <= values.size() ? *count : 0;
  // Rounding the input moves a share by the first term, and adding up the values by the second.
  // The first never exceeds float32's, which keeps it within the contract's tolerance.
  const double slack =
      4 * std::min(epsilon, kFloat32Epsilon) * share * (1 - share) + kContractFloor;
  double missing = (share - slack + margin) * trace;
  for (Index i = 0; i < values.size(); ++i) {
    missing -= values[i];
    if (missing <= 0 || i + 1 == limit) return i + 1;
  }
  return 0;
}

Request request_for(const Selection& selection, Index limit, const char* whose, double epsilon) {
  Request request{limit, selection.n_components, 1, epsilon, {rtol_for(epsilon)}};
  if (selection.variance) {
    if (request.count) throw std::invalid_argument("give n_components or variance, not both");
    request.share = *selection.variance;
    if (!(request.share > 0 && request.share <= 1)) {
      throw std::invalid_argument(
          "variance must be a share above 0 and at most 1, such as 0.99, not " +
          shown(request.share));
    }
  } else if (!request.count) {
    request.count = limit;
  } else if (*request.count < 1 || *request.count > limit) {
    throw std::invalid_argument("n_components=" + to_string(*request.count) +
                                " is out of range; it must be between 1 and the " +
                                to_string(limit) + " that " + whose);
  }
  return request;
}

Request request_for_rows(const Selection& selection, Index n, Index d, double epsilon) {
  return request_for(selection, std::min(n, d), "min(rows, columns) allows", epsilon);
}

}  // namespace eigenpca
