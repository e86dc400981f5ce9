#include "input/sparse_view.hpp"

#include <limits>
#include <stdexcept>
#include <string>

namespace eigenpca {

void check_structure(const SparseView& view, const char* name, Team& team) {
  const auto refuse = [&](const std::string& what) {
    throw std::invalid_argument("sparse " + std::string(name) + " " + what);
  };
  if (view.index_type != Type::int32 && view.index_type != Type::int64) {
    refuse("must have 32- or 64-bit indices");
  }
  if (view.cols > std::numeric_limits<std::int32_t>::max()) {
    refuse("has " + std::to_string(view.cols) + " columns; the limit is 2147483647");
  }
  const int parts = team.parts(20.0 * view.entries);
  with_indices(view, [&](const auto* starts, const auto* columns) {
    team.for_each(parts, parts, [&](Index part, int) {
      const Span rows = stretch(part, parts, view.rows);
      for (Index row = rows.first; row < rows.end(); ++row) {
        const Index first = starts[row];
        const Index end = starts[row + 1];
        if (first < 0 || end < first || end > view.entries) {
          refuse("has row pointers out of range at row " + std::to_string(row));
        }
        if (first == end) continue;
        int descents = 0;
        for (Index e = first + 1; e < end; ++e) descents |= columns[e] <= columns[e - 1] ? 1 : 0;
        if (descents == 0 && columns[first] >= 0 && columns[end - 1] < view.cols) continue;
        const auto [least, most] = std::minmax_element(columns + first, columns + end);
        if (*least < 0 || *most >= view.cols) {
          refuse("has column index " + std::to_string(*least < 0 ? *least : *most) + " in row " +
                 std::to_string(row) + ", out of range for " + std::to_string(view.cols) +
                 " columns");
        }
        refuse("has unsorted or repeated column indices in row " + std::to_string(row));
      }
    });
  });
}

}  // namespace eigenpca
