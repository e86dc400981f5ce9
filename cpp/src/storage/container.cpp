#include "storage/container.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace eigenpca {
namespace {

constexpr std::string_view kMagic = "EIGENPCA";
constexpr std::uint32_t kFormatVersion = 2;
constexpr std::size_t kVersionAt = 8;
constexpr std::size_t kKindAt = 12;
constexpr std::size_t kLengthAt = 16;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::int64_t kMostFlags = 0xFFFF;

template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// table[n][b] is the checksum's change from byte b followed by n zero bytes.
using ChecksumTable = std::array<std::array<std::uint32_t, 256>, 8>;

constexpr ChecksumTable make_checksum_table() {
  ChecksumTable table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t sum = byte;
    for (auto& after_zeros : table) {
      for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1) ^ ((sum & 1) != 0 ? 0xEDB88320 : 0);
      after_zeros[byte] = sum;
    }
  }
  return table;
}

// CRC-32 as zlib computes it, eight bytes at a time.
std::uint32_t checksum(std::string_view bytes) {
  static constexpr ChecksumTable table = make_checksum_table();
  std::uint32_t sum = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = number_at<std::uint64_t>(bytes, 0) ^ sum;
    sum = 0;
    for (int i = 0; i < 8; ++i) sum ^= table[7 - i][(word >> (8 * i)) & 0xFF];
  }
  for (const char byte : bytes)
    sum = (sum >> 8) ^ table[0][(sum ^ static_cast<std::uint8_t>(byte)) & 0xFF];
  return ~sum;
}

}  // namespace

void check_header(std::string_view first_bytes, std::uint64_t length) {
  if (first_bytes.empty() ||
      first_bytes.substr(0, kMagic.size()) != kMagic.substr(0, first_bytes.size())) {
    throw std::invalid_argument("this is not an eigenpca file");
  }
  if (first_bytes.size() < kHeaderBytes) throw std::invalid_argument("the file is truncated");
  if (const auto version = number_at<std::uint32_t>(first_bytes, kVersionAt);
      version == 0 || version > kFormatVersion) {
    if (version == 0) Decoder::refuse("its format version is 0");
    throw std::invalid_argument("the file has format version " + std::to_string(version) +
                                ", which is newer than this release's " +
                                std::to_string(kFormatVersion) + "; upgrade eigenpca to read it");
  }
  const auto stated = number_at<std::uint64_t>(first_bytes, kLengthAt);
  if (stated != length || length < kHeaderBytes + kChecksumBytes) {
    throw std::invalid_argument(
        std::string("the file is ") + (length < stated ? "truncated" : "damaged") + ": it has " +
        std::to_string(length) + " bytes, but should have " + std::to_string(stated));
  }
}

Encoder::Encoder(Kind kind) : bytes_(kMagic) {
  const std::array<std::uint32_t, 2> version_and_kind{kFormatVersion,
                                                      static_cast<std::uint32_t>(kind)};
  append(version_and_kind.data(), sizeof version_and_kind);
  whole(0);
}

void Encoder::append(const void* data, std::size_t size) {
  if (size > 0) bytes_.append(static_cast<const char*>(data), size);
}

void Encoder::names(const std::vector<std::string>& names) {
  whole(static_cast<std::int64_t>(names.size()));
  for (const std::string& name : names) whole(static_cast<std::int64_t>(name.size()));
  for (const std::string& name : names) bytes_ += name;
}

void Encoder::text(std::string_view text) {
  whole(static_cast<std::int64_t>(text.size()));
  bytes_ += text;
}

void Encoder::indices(const std::vector<Index>& indices) {
  whole(static_cast<std::int64_t>(indices.size()));
  for (const Index index : indices) whole(index);
}

std::string Encoder::finish() && {
  const std::uint64_t length = bytes_.size() + kChecksumBytes;
  std::memcpy(&bytes_[kLengthAt], &length, sizeof length);
  const std::uint32_t sum = checksum(bytes_);
  append(&sum, sizeof sum);
  return std::move(bytes_);
}

Decoder::Decoder(std::string_view bytes, Kind kind) {
  check_header(bytes, bytes.size());
  const std::size_t end = bytes.size() - kChecksumBytes;
  if (checksum(bytes.substr(0, end)) != number_at<std::uint32_t>(bytes, end)) {
    refuse("its checksum does not match");
  }
  const auto found = number_at<std::uint32_t>(bytes, kKindAt);
  if (found != static_cast<std::uint32_t>(kind)) {
    if (found != 1 && found != 2) refuse("it is of an unknown kind");
    throw std::invalid_argument(
        kind == Kind::model ? "the file holds an accumulator; open it with Accumulator's load"
                            : "the file holds a model, not an accumulator");
  }
  version_ = number_at<std::uint32_t>(bytes, kVersionAt);
  left_ = bytes.substr(kHeaderBytes, end - kHeaderBytes);
}

void Decoder::refuse(const std::string& what) {
  throw std::invalid_argument("the file is damaged: " + what);
}

std::string_view Decoder::take(std::size_t size) {
  if (size > left_.size()) refuse("it is shorter than its sizes say");
  const std::string_view taken = left_.substr(0, size);
  left_.remove_prefix(size);
  return taken;
}

void Decoder::expect(Index rows, Index cols) const {
  const auto left = static_cast<Index>(left_.size() / sizeof(double));
  if (cols > 0 && rows > left / cols) refuse("it is shorter than its sizes say");
}

std::int64_t Decoder::whole(std::int64_t least, std::int64_t most, const char* what) {
  const auto value = number_at<std::int64_t>(take(sizeof(std::int64_t)), 0);
  if (value < least || value > most) refuse(std::string(what) + " is out of range");
  return value;
}

double Decoder::real(double least, double most, const char* what) {
  return reals(1, least, most, what)[0];
}

Matrix Decoder::reals(Index rows, Index cols, double least, double most, const char* what) {
  expect(rows, cols);
  Matrix values(rows, cols);
  if (values.size() == 0) return values;
  const std::string_view bytes = take(values.size() * sizeof(double));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  if (!(values.array() >= least && values.array() <= most).all()) {
    refuse(std::string(what) + " is out of range");
  }
  return values;
}

std::vector<std::string> Decoder::names(Index count) {
  const Index given = whole(0, count, "the number of names");
  if (given != 0 && given != count) refuse("the number of names is out of range");
  expect(given, 1);
  std::vector<std::size_t> sizes(given);
  for (std::size_t& size : sizes)
    size = whole(0, static_cast<Index>(left_.size()), "a name's length");
  std::vector<std::string> names;
  names.reserve(given);
  for (const std::size_t size : sizes) names.emplace_back(take(size));
  return names;
}

std::vector<Index> Decoder::indices(Index end, const char* what) {
  std::vector<Index> indices;
  for (Index left = whole(0, end, what); left > 0; --left) {
    indices.push_back(whole(indices.empty() ? 0 : indices.back() + 1, end - 1, what));
  }
  return indices;
}

std::string_view Decoder::bytes() {
  return take(whole(0, static_cast<Index>(left_.size()), "a text's length"));
}

std::string Decoder::text() {
  const std::string_view text = bytes();
  if (!std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    refuse("a text is not printable ASCII");
  }
  return std::string(text);
}

std::int64_t Decoder::flags(std::int64_t known) {
  const std::int64_t flags = whole(0, version_ == 1 ? known : kMostFlags, "a flag");
  if ((flags & ~known) != 0) {
    throw std::invalid_argument(
        "the file uses a feature that is newer than this release; upgrade eigenpca to read it");
  }
  return flags;
}

void Decoder::finish() const {
  if (!left_.empty()) refuse("it is longer than its sizes say");
}

}  // namespace eigenpca
