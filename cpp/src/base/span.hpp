// Runs of indices, and the ways of cutting a range into them.
#pragma once

#include <algorithm>
#include <cstddef>

namespace eigenpca {

using Index = std::ptrdiff_t;

struct Span {
  Index first;
  Index count;
  Index end() const { return first + count; }
};

inline bool operator==(Span a, Span b) { return a.first == b.first && a.count == b.count; }

inline Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
inline Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

// The index-th piece when [0, length) is cut into pieces of `size`. The last may be shorter.
inline Span piece(Index index, Index size, Index length) {
  const Index first = index * size;
  return {first, std::min(size, length - first)};
}

inline Span piece(Index index, Index size, Span all) {
  const Span own = piece(index, size, all.count);
  return {all.first + own.first, own.count};
}

// The part-th of `parts` even stretches of [0, length), cut at multiples of `multiple`. May be
// empty.
inline Span stretch(Index part, Index parts, Index length, Index multiple = 1) {
  const auto edge = [&](Index at) {
    return std::min(ceil_div(length, multiple) * at / parts * multiple, length);
  };
  return {edge(part), edge(part + 1) - edge(part)};
}

}  // namespace eigenpca
