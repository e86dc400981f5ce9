// Whole files. Trouble with the file system is std::filesystem::filesystem_error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace eigenpca {

// Writes a file beside it and renames that, so the old one stays whole until the new one is. Its
// permissions are kept, and a symbolic link is followed.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

// `check` sees the first `header_bytes` and the file's length before more is read, and may throw.
std::string read_file(const std::filesystem::path& path, std::size_t header_bytes,
                      void (*check)(std::string_view header, std::uint64_t length));

}  // namespace eigenpca
