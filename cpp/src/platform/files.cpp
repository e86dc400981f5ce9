#include "platform/files.hpp"

#include <random>
#include <stdexcept>
#include <system_error>

#include "platform/open_file.hpp"

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

fs::filesystem_error error_at(const std::string& action, const fs::path& path,
                              std::error_code code) {
  try {
    return {action, path, code};
  } catch (const std::length_error&) {
    // On Windows, libc++ cannot hold a path whose letters the locale lacks.
    return {action + " " + path.u8string(), code};
  }
}

}  // namespace

void replace_file(const fs::path& path, std::string_view bytes) {
  try {
    const fs::path target = followed(path);
    std::random_device random;
    const std::string name =
        ".eigenpca-" + std::to_string(random()) + "-" + std::to_string(random()) + ".tmp";
    write_and_rename(bytes, target.parent_path() / name, target);
  } catch (const std::system_error& error) {
    throw error_at("cannot save", path, error.code());
  }
}

std::string read_file(const fs::path& path, std::size_t header_bytes,
                      void (*check)(std::string_view, std::uint64_t)) {
  try {
    const OpenFile file = open_to_read(path);
    std::string bytes;
    const auto read_up_to = [&](std::size_t size) {
      const std::size_t have = bytes.size();
      bytes.resize(size);
      bytes.resize(have + std::fread(&bytes[have], 1, size - have, file.stream.get()));
      require_call(std::ferror(file.stream.get()) == 0);
    };
    read_up_to(header_bytes);
    check(bytes, file.length);
    read_up_to(file.length);
    return bytes;
  } catch (const std::system_error& error) {
    throw error_at("cannot load", path, error.code());
  }
}

}  // namespace eigenpca
