#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/open_file.hpp"

namespace eigenpca {

namespace fs = std::filesystem;

OpenFile open_to_read(const fs::path& path) {
  struct stat status{};
  require_call(stat(path.c_str(), &status) == 0);
  require_regular(S_ISREG(status.st_mode), S_ISDIR(status.st_mode));
  Stream stream(std::fopen(path.c_str(), "rbe"));
  // Again, for the file that was opened: a save may have replaced it meanwhile.
  require_call(stream != nullptr && fstat(fileno(stream.get()), &status) == 0);
  return {std::move(stream), static_cast<std::uint64_t>(status.st_size)};
}

fs::path followed(const fs::path& path) {
  fs::path target = fs::weakly_canonical(path);
  // A link is left only if it dangles; a loop of links has thrown.
  while (fs::is_symlink(target)) {
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  return target;
}

void write_and_rename(std::string_view bytes, const fs::path& beside, const fs::path& target) {
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists) {
    require_regular(S_ISREG(old.st_mode), S_ISDIR(old.st_mode));
    require_call(access(target.c_str(), W_OK) == 0);
  }
  const int descriptor =
      open(beside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  require_call(descriptor >= 0);
  try {
    const Stream stream(fdopen(descriptor, "wb"));
    require_call(stream != nullptr);
    // Only a privileged process can keep another's ownership; if it cannot, the file is its own.
    [[maybe_unused]] const bool kept = exists && (fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                                  fchown(descriptor, -1, old.st_gid) == 0);
    require_call((!exists || fchmod(descriptor, old.st_mode & 0777) == 0) &&
                 std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) == bytes.size() &&
                 std::fflush(stream.get()) == 0 && fsync(descriptor) == 0 &&
                 std::rename(beside.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(beside.c_str());
    throw;
  }
}

}  // namespace eigenpca
