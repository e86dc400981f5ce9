// Paths stay in UTF-16 throughout, so they may be in any script.
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "platform/open_file.hpp"

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
// A file cannot be replaced while it is open, nor opened while it is being replaced. Another
// process's load, or a virus scanner, has it for a moment; so long is waited for that to pass.
constexpr DWORD kPatienceMilliseconds = 2000;

// For calls that set the last error.
void require_system(bool succeeded) {
  if (succeeded) return;
  const std::error_code code(static_cast<int>(GetLastError()), std::system_category());
  const std::error_condition meaning = code.default_error_condition();
  errno = meaning.category() == std::generic_category() ? meaning.value() : EIO;
  require_call(false);
}

template <class Call>
void require_patiently(const Call& succeeds) {
  for (DWORD waited = 0, pause = 1; !succeeds();
       waited += pause, pause = std::min(2 * pause, 20UL)) {
    const DWORD error = GetLastError();
    require_system((error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED) &&
                   waited < kPatienceMilliseconds);
    Sleep(pause);
  }
}

struct CloseFile {
  void operator()(HANDLE file) const { CloseHandle(file); }
};
using Handle = std::unique_ptr<void, CloseFile>;

// Null on failure. A folder opens too, so that it can be refused by its name.
Handle open_existing(const fs::path& path, DWORD access) {
  HANDLE file = CreateFileW(path.c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                            FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(file != INVALID_HANDLE_VALUE ? file : nullptr);
}

BY_HANDLE_FILE_INFORMATION regular_file(const Handle& file) {
  require_regular(GetFileType(file.get()) == FILE_TYPE_DISK, false);
  BY_HANDLE_FILE_INFORMATION about{};
  require_system(GetFileInformationByHandle(file.get(), &about) != 0);
  require_regular((about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0, true);
  return about;
}

// The full path, in the form that may pass 260 characters: a save's temporary name can be longer
// than the user's.
fs::path extended(const fs::path& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  errno = ENOENT;
  require_call(!full.empty());
  full.resize(
      GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  const auto begins = [&](const wchar_t* start) { return full.rfind(start, 0) == 0; };
  if (begins(LR"(\\?\)") || begins(LR"(\\.\)")) return full;
  return begins(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

// Who may use the file; empty if it is not there, or its file system does not say.
std::vector<char> permissions_of(const fs::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> descriptor(size);
  if (GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, descriptor.data(), size, &size) ==
      0)
    descriptor.clear();
  return descriptor;
}

}  // namespace

OpenFile open_to_read(const fs::path& path) {
  Handle file;
  require_patiently(
      [&] { return (file = open_existing(extended(path), GENERIC_READ)) != nullptr; });
  const BY_HANDLE_FILE_INFORMATION about = regular_file(file);
  const int descriptor =
      _open_osfhandle(reinterpret_cast<std::intptr_t>(file.get()), _O_RDONLY | _O_NOINHERIT);
  require_call(descriptor >= 0);
  std::ignore = file.release();
  Stream stream(_fdopen(descriptor, "rb"));
  if (stream == nullptr) _close(descriptor);
  require_call(stream != nullptr);
  return {std::move(stream), std::uint64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow};
}

fs::path followed(const fs::path& path) {
  constexpr int most_links = 63;  // as many as Windows follows
  fs::path target = extended(path);
  std::error_code absent;
  for (int links = 0; fs::is_symlink(target, absent); ++links) {
    errno = ELOOP;
    require_call(links < most_links);
    target = extended((target.parent_path() / fs::read_symlink(target)).lexically_normal());
  }
  return target;
}

void write_and_rename(std::string_view bytes, const fs::path& beside, const fs::path& target) {
  if (const Handle old = open_existing(target, 0)) {
    const bool is_writable = (regular_file(old).dwFileAttributes & FILE_ATTRIBUTE_READONLY) == 0;
    errno = EACCES;
    require_call(is_writable);
    // A rename needs no right to write, so that is asked for apart.
    require_patiently([&] {
      return open_existing(target, FILE_WRITE_DATA) || GetLastError() != ERROR_ACCESS_DENIED;
    });
  }
  std::vector<char> permissions = permissions_of(target);
  SECURITY_ATTRIBUTES security{sizeof security, permissions.empty() ? nullptr : permissions.data(),
                               FALSE};
  HANDLE created = CreateFileW(beside.c_str(), GENERIC_WRITE, 0, &security, CREATE_NEW,
                               FILE_ATTRIBUTE_NORMAL, nullptr);
  require_system(created != INVALID_HANDLE_VALUE);
  try {
    Handle file(created);
    for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
      const auto count = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 24));
      require_system(WriteFile(created, bytes.data(), count, &written, nullptr) != 0);
    }
    require_system(FlushFileBuffers(created) != 0);
    file.reset();
    require_patiently([&] {
      return MoveFileExW(beside.c_str(), target.c_str(),
                         MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0;
    });
  } catch (...) {
    DeleteFileW(beside.c_str());
    throw;
  }
}

}  // namespace eigenpca
