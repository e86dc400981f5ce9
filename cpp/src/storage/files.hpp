// Containers on disk.
#pragma once

#include <stdexcept>

#include "platform/files.hpp"
#include "storage/container.hpp"

namespace eigenpca {

// decode(the file's bytes), with the path in any complaint about them. The header is checked first,
// so a foreign file is not read further.
template <class Decode>
auto decode_file(const std::filesystem::path& path, const Decode& decode) {
  try {
    return decode(read_file(path, kHeaderBytes, check_header));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("cannot load " + path.u8string() + ": " + error.what());
  }
}

}  // namespace eigenpca
