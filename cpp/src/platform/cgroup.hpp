// The limits that a container sets through Linux's control groups, version 1 or 2.
#pragma once

#include <filesystem>
#include <limits>

namespace eigenpca {

// Infinite where there is no limit.
struct CgroupLimits {
  double memory_bytes = std::numeric_limits<double>::infinity();
  double cores = std::numeric_limits<double>::infinity();  // processor time per unit of real time
};

// The tightest limits of this process's groups and their ancestors. `root` stands for "/".
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

// Read once.
const CgroupLimits& cgroup_limits();

}  // namespace eigenpca
