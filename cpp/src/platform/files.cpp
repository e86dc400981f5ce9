#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

void require(bool succeeded, const char* action, const fs::path& path) {
  if (!succeeded) throw fs::filesystem_error(action, path, {errno, std::generic_category()});
}

// A rename would put a file in the place of a device or a pipe, and a read could wait for ever.
void require_regular(const struct stat& status, const char* action, const fs::path& path) {
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  require(S_ISREG(status.st_mode), action, path);
}

}  // namespace

void replace_file(const fs::path& path, std::string_view bytes) {
  const char* const action = "cannot save";
  fs::path target = fs::weakly_canonical(path);
  // A link is left only if it dangles; a loop of links has thrown.
  while (fs::is_symlink(target)) {
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists) {
    require_regular(old, action, path);
    require(access(target.c_str(), W_OK) == 0, action, path);
  }
  std::random_device random;
  const fs::path beside = target.parent_path() / (".eigenpca-" + std::to_string(random()) + "-" +
                                                  std::to_string(random()) + ".tmp");
  const int descriptor =
      open(beside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  require(descriptor >= 0, action, path);
  try {
    const File file(fdopen(descriptor, "wb"));
    require(file != nullptr, action, path);
    // Only a privileged process can keep another's ownership; if it cannot, the file is its own.
    [[maybe_unused]] const bool kept = exists && (fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                                  fchown(descriptor, -1, old.st_gid) == 0);
    require((!exists || fchmod(descriptor, old.st_mode & 0777) == 0) &&
                std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                std::fflush(file.get()) == 0 && fsync(descriptor) == 0 &&
                std::rename(beside.c_str(), target.c_str()) == 0,
            action, path);
  } catch (...) {
    unlink(beside.c_str());
    throw;
  }
}

std::string read_file(const fs::path& path, std::size_t header_bytes,
                      void (*check)(std::string_view, std::uint64_t)) {
  const char* const action = "cannot load";
  struct stat status{};
  require(stat(path.c_str(), &status) == 0, action, path);
  require_regular(status, action, path);
  const File file(std::fopen(path.c_str(), "rbe"));
  // Again, for the file that was opened: a save may have replaced it meanwhile.
  require(file != nullptr && fstat(fileno(file.get()), &status) == 0, action, path);
  std::string bytes;
  const auto read_up_to = [&](std::size_t size) {
    const std::size_t have = bytes.size();
    bytes.resize(size);
    bytes.resize(have + std::fread(&bytes[have], 1, size - have, file.get()));
    require(std::ferror(file.get()) == 0, action, path);
  };
  read_up_to(header_bytes);
  check(bytes, status.st_size);
  read_up_to(status.st_size);
  return bytes;
}

}  // namespace eigenpca
