// What each system does for files.hpp. Failures are std::system_error, with errno's codes.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>

namespace eigenpca {

// For calls that set errno.
inline void require_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

// A rename would put a file in the place of a device or a pipe, and a read could wait for ever.
inline void require_regular(bool is_regular, bool is_directory) {
  errno = is_directory ? EISDIR : EINVAL;
  require_call(is_regular);
}

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

struct OpenFile {
  Stream stream;
  std::uint64_t length;
};

// It must be a regular file.
OpenFile open_to_read(const std::filesystem::path& path);

// Where the path leads through any symbolic links, whether or not a file is there.
std::filesystem::path followed(const std::filesystem::path& path);

// Writes the new file `beside` through to the disk, with the permissions of any `target`, and gives
// it that name. On failure it is removed.
void write_and_rename(std::string_view bytes, const std::filesystem::path& beside,
                      const std::filesystem::path& target);

}  // namespace eigenpca
