#include "harness.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <utility>
#include <vector>

namespace eigenpca::test {
namespace {

struct Test {
  const char* name;
  void (*body)();
};

// Of no kind that the library throws, so that CHECK_THROWS lets them through.
struct Ending : std::exception {
  explicit Ending(std::string reason) : reason(std::move(reason)) {}
  std::string reason;
};
struct Failed : Ending {
  using Ending::Ending;
};
struct Skipped : Ending {
  using Ending::Ending;
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

std::vector<std::string> open_cases;
// The cases that an exception has left on its way out, outermost first.
std::string unwound_cases;

// From the processor rather than the library: a set that the library wrongly refuses must fail.
bool can_run([[maybe_unused]] const std::string& set) {
#ifdef __x86_64__
  unsigned int features = 0, unused = 0;
  __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
  if (set == "avx2") return (features & bit_AVX2) != 0;
  if (set == "avx512") return (features & bit_AVX512BW) != 0;
#endif
  return true;
}

bool passes(const Test& test) {
  const auto start = std::chrono::steady_clock::now();
  unwound_cases.clear();
  std::string problem;
  try {
    test.body();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("ok      %s (%.2f s)\n", test.name, time.count());
    return true;
  } catch (const Skipped& skipped) {
    std::printf("skipped %s: %s\n", test.name, skipped.reason.c_str());
    return true;
  } catch (const Failed& failed) {
    problem = failed.reason;
  } catch (const std::exception& error) {
    problem = std::string("unexpected exception: ") + error.what();
  }
  std::printf("FAILED  %s %s\n        %s\n", test.name, unwound_cases.c_str(), problem.c_str());
  return false;
}

}  // namespace

bool add_test(const char* name, void (*body)()) noexcept {
  tests().push_back({name, body});
  return true;
}

void fail(const Place& place, const std::string& detail) {
  throw Failed{std::string(place.file) + ":" + std::to_string(place.line) + ": " + place.text +
               ": " + detail};
}

void skip(const char* reason) { throw Skipped{reason}; }

void check(bool holds, const Place& place) {
  if (!holds) fail(place, "is false");
}

void check_near(double found, double expected, double tolerance, const Place& place) {
  if (std::abs(found - expected) <= tolerance) return;
  std::ostringstream text;
  text << std::setprecision(17) << "is " << found << ", not within " << tolerance << " of "
       << expected;
  fail(place, text.str());
}

void check_message(const std::exception& error, const char* part, const Place& place) {
  if (std::strstr(error.what(), part) != nullptr) return;
  fail(place, std::string("the message lacks \"") + part + "\": " + error.what());
}

void Case::enter(const std::string& label) { open_cases.push_back("[ " + label + "]"); }

Case::~Case() {
  if (std::uncaught_exceptions() > 0) unwound_cases.insert(0, open_cases.back());
  open_cases.pop_back();
}

}  // namespace eigenpca::test

int main(int argc, char** argv) {
  using namespace eigenpca::test;
  const char* set = std::getenv("EIGENPCA_KERNELS");
  if (set != nullptr && !can_run(set)) {
    std::printf("this processor has no %s kernels\n", set);
    return kSkippedExitCode;
  }
  int run = 0;
  int failed = 0;
  for (const Test& test : tests()) {
    if (argc > 1 && std::strstr(test.name, argv[1]) == nullptr) continue;
    ++run;
    failed += passes(test) ? 0 : 1;
    std::fflush(stdout);
  }
  std::printf("%d tests, %d failed\n", run, failed);
  return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
