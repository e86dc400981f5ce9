// Makes an altered file pass the checks of its length and checksum, so that its fields are read.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

namespace eigenpca::test {

constexpr std::size_t kLengthAt = 16;
constexpr std::size_t kFieldsAt = 24;
constexpr std::size_t kChecksumBytes = 4;

// The checksum is CRC-32 from its definition, a bit at a time.
inline std::string resealed(std::string bytes) {
  const std::uint64_t length = bytes.size();
  if (length < kFieldsAt + kChecksumBytes) return bytes;
  std::memcpy(&bytes[kLengthAt], &length, sizeof length);
  std::uint32_t sum = ~0U;
  for (std::size_t at = 0; at < length - kChecksumBytes; ++at) {
    sum ^= static_cast<std::uint8_t>(bytes[at]);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1) ^ ((sum & 1) * 0xEDB88320);
  }
  sum = ~sum;
  std::memcpy(&bytes[length - kChecksumBytes], &sum, sizeof sum);
  return bytes;
}

}  // namespace eigenpca::test
