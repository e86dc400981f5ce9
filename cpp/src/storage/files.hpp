// Containers on disk. Trouble with the file system is std::filesystem::filesystem_error.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace eigenpca {

// Writes a file beside it and renames that, so the old one stays whole until the new one is. Its
// permissions are kept, and a symbolic link is followed.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

// The header is checked first, so a foreign file is not read further.
std::string read_container(const std::filesystem::path& path);

// decode(the file's bytes), with the path in any complaint about them.
template <class Decode>
auto decode_file(const std::filesystem::path& path, const Decode& decode) {
  try {
    return decode(read_container(path));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("cannot load " + path.string() + ": " + error.what());
  }
}

}  // namespace eigenpca
