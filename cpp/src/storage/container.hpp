// The container that models and streams are stored in; docs/model-file.md has the layout.
// All numbers are little-endian, as they are in memory on every platform that is supported.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "linalg/matrix.hpp"

namespace eigenpca {

#ifndef _MSC_VER  // all its targets are so
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
#endif

enum class Kind : std::uint8_t { model = 1, stream = 2 };

// The magic number, the format version, the kind and the length.
constexpr std::size_t kHeaderBytes = 24;
// The bound for a stored number that need only be finite.
constexpr double kHuge = std::numeric_limits<double>::max();

// Throws unless these first bytes begin a container of a known version and this length.
void check_header(std::string_view first_bytes, std::uint64_t length);

class Encoder {
 public:
  explicit Encoder(Kind kind);

  void whole(std::int64_t value) { append(&value, sizeof value); }
  void real(double value) { append(&value, sizeof value); }
  void reals(const double* values, Index count) { append(values, count * sizeof(double)); }
  void reals(const Vector& values) { reals(values.data(), values.size()); }
  void names(const std::vector<std::string>& names);
  void text(std::string_view text);
  void indices(const std::vector<Index>& indices);

  // Fills in the length and appends the checksum.
  std::string finish() &&;

 private:
  void append(const void* data, std::size_t size);

  std::string bytes_;
};

// Every read is checked against the bytes that are left before anything is allocated for it, and
// every value against its range: a right checksum does not make a file trustworthy.
class Decoder {
 public:
  Decoder(std::string_view bytes, Kind kind);

  std::uint32_t version() const { return version_; }

  std::int64_t whole(std::int64_t least, std::int64_t most, const char* what);
  // Finite, and within the bounds.
  double real(double least, double most, const char* what);
  Matrix reals(Index rows, Index cols, double least, double most, const char* what);
  Vector reals(Index count, double least, double most, const char* what) {
    return reals(count, 1, least, most, what);
  }
  // None, or `count`.
  std::vector<std::string> names(Index count);
  std::string text();
  // Any bytes, written as a text is.
  std::string_view bytes();
  // Rising, and less than `end`.
  std::vector<Index> indices(Index end, const char* what);
  // A sum of flags. One that is not known announces fields that only a later release can read.
  std::int64_t flags(std::int64_t known);

  // That rows x cols numbers are left.
  void expect(Index rows, Index cols) const;
  void finish() const;

  [[noreturn]] static void refuse(const std::string& what);

 private:
  std::string_view take(std::size_t size);

  std::uint32_t version_;
  std::string_view left_;
};

}  // namespace eigenpca
