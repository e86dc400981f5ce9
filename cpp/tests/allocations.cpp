#include "allocations.hpp"

#include <cstddef>

#include "harness.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZER_OWNS_MALLOC
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZER_OWNS_MALLOC
#endif
#endif

namespace {

thread_local long made = 0;
thread_local long doomed = -1;  // the value of `made` at which one fails

}  // namespace

#if defined(__GLIBC__) && !defined(SANITIZER_OWNS_MALLOC)
constexpr bool kWatching = true;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): glibc's names
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* old, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return made++ == doomed ? nullptr : __libc_malloc(size); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return made++ == doomed ? nullptr : __libc_calloc(count, size);
}

void* realloc(void* old, std::size_t size) noexcept {
  return made++ == doomed ? nullptr : __libc_realloc(old, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return made++ == doomed ? nullptr : __libc_memalign(alignment, size);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-*)
#else
constexpr bool kWatching = false;
#endif

namespace eigenpca::test {

long count_allocations(const std::function<void()>& action) {
  if (!kWatching) skip("malloc can be watched only with glibc, and without a sanitizer");
  const long before = made;
  action();
  return made - before;
}

bool run_short_of_memory(long spared, const std::function<void()>& action) {
  struct Reprieve {
    ~Reprieve() { doomed = -1; }
  } const reprieve;
  return spared < count_allocations([&] {
           doomed = made + spared;
           action();
         });
}

}  // namespace eigenpca::test
