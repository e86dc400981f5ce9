#include "platform/cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <locale>
#include <string>

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

// The position-th number in a file. A missing file, "max" and -1 all mean no limit.
double limit_in(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  double number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file && number > 0 ? number : std::numeric_limits<double>::infinity();
}

void tighten(CgroupLimits& limits, const fs::path& group) {
  limits.memory_bytes = std::min({limits.memory_bytes, limit_in(group / "memory.max"),
                                  limit_in(group / "memory.limit_in_bytes")});
  const auto allow = [&](double quota, double period) {
    if (std::isfinite(period)) limits.cores = std::min(limits.cores, quota / period);
  };
  allow(limit_in(group / "cpu.max"), limit_in(group / "cpu.max", 1));
  allow(limit_in(group / "cpu.cfs_quota_us"), limit_in(group / "cpu.cfs_period_us"));
}

}  // namespace

// Each line is "id:controllers:path". Version 1 mounts a tree for each list of controllers, and
// version 2, whose list is empty, one for all. A container may see its own group as the tree's top,
// under a path that does not exist there; starting from the top serves that case too.
CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    tighten(limits, group);
    for (const fs::path& name : fs::path(path).relative_path()) tighten(limits, group /= name);
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/");
  return limits;
}

}  // namespace eigenpca
