// Workers that pass from call to call; and a container's limits, read from a folder that stands in
// for the root of the file system.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <map>
#include <random>
#include <thread>
#include <vector>

#include "harness.hpp"
#include "platform/cgroup.hpp"
#include "platform/processor.hpp"
#include "platform/team.hpp"

namespace eigenpca::test {
namespace {

namespace fs = std::filesystem;

// The pauses fall on both sides of the time for which workers wait.
TEST(shared_workers_run_every_task_once_whoever_calls_and_whenever) {
  std::atomic<int> faults = 0;
  const auto call_often = [&](int size) {
    for (int call = 0; call < 300; ++call) {
      std::vector<int> runs(7);
      Team team(size);
      team.share_workers();
      for (int loop = 0; loop < 2; ++loop) {
        team.for_each(7, team.parts(1e9),
                      [&](Index task, int worker) { runs[task] += worker < size ? 1 : 9; });
      }
      faults += std::count(runs.begin(), runs.end(), 2) == 7 ? 0 : 1;
      if (call % 3 == 0) std::this_thread::sleep_for(std::chrono::microseconds(4 * call));
    }
  };
  call_often(3);
  std::thread other(call_often, 2);
  call_often(4);
  other.join();
  CHECK(faults == 0);
}

// The files are named from the top of the cgroup trees.
CgroupLimits limits_with(const std::string& groups,
                         const std::map<std::string, std::string>& files) {
  const fs::path root =
      fs::temp_directory_path() / ("eigenpca-cgroup-" + std::to_string(std::random_device()()));
  const auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const CgroupLimits limits = read_cgroup_limits(root);
  fs::remove_all(root);
  return limits;
}

TEST(cgroup_version_2_gives_the_tightest_limits_on_the_way_up) {
  const CgroupLimits limits = limits_with("0::/pod/job", {{"pod/memory.max", "536870912"},
                                                          {"pod/cpu.max", "400000 100000"},
                                                          {"pod/job/memory.max", "max"},
                                                          {"pod/job/cpu.max", "150000 100000"},
                                                          {"other/memory.max", "1"}});
  CHECK(limits.memory_bytes == 536870912 && limits.cores == 1.5);
}

TEST(cgroup_version_1_is_read_where_a_container_sees_only_its_own_group) {
  const CgroupLimits limits = limits_with("5:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1\n0::/",
                                          {{"memory/memory.limit_in_bytes", "2000000000"},
                                           {"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                                           {"cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  CHECK(limits.memory_bytes == 2e9 && limits.cores == 0.5);
}

TEST(a_cgroup_without_limits_sets_none) {
  for (const CgroupLimits& limits :
       {limits_with("0::/", {{"memory.max", "max"}, {"cpu.max", "max 100000"}}),
        limits_with("1:cpu:/",
                    {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
        limits_with("", {}), limits_with("0::/", {{"cpu.max", "50000"}})}) {
    CHECK(std::isinf(limits.memory_bytes) && std::isinf(limits.cores));
  }
}

TEST(a_worker_may_use_every_core_that_its_caller_may) {
  Team team(2);
  std::atomic<int> begun = 0, alike = 0;
  const int cores = usable_cores();
  // Each task waits for the other, so the worker takes one, after it has been moved.
  team.for_each(2, 2, [&](Index, int) {
    for (++begun; begun < 2;) std::this_thread::yield();
    alike += usable_cores() == cores ? 1 : 0;
  });
  CHECK(alike == 2);
}

}  // namespace
}  // namespace eigenpca::test
