// A small test harness. `eigenpca_tests WORD` runs the tests whose names contain WORD.
//
//   TEST(a_name) {
//     const Case of("rows", n);  // named if a check fails while it lives
//     CHECK(model.whiten());
//     CHECK_NEAR(found, expected, tolerance);
//     CHECK_THROWS(std::invalid_argument, "part of the message", fit(X));
//   }
//
// A failed check ends its test. Checks belong on the test's own thread.
#pragma once

#include <exception>
#include <sstream>
#include <string>

namespace eigenpca::test {

constexpr int kSkippedExitCode = 77;

struct Place {
  const char* file;
  int line;
  const char* text;
};

bool add_test(const char* name, void (*body)()) noexcept;
[[noreturn]] void fail(const Place& place, const std::string& detail);
[[noreturn]] void skip(const char* reason);
void check(bool holds, const Place& place);
void check_near(double found, double expected, double tolerance, const Place& place);
void check_message(const std::exception& error, const char* part, const Place& place);

class Case {
 public:
  template <class... Parts>
  explicit Case(const Parts&... parts) {
    std::ostringstream text;
    ((text << parts << ' '), ...);
    enter(text.str());
  }
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;
  ~Case();

 private:
  static void enter(const std::string& label);
};

// Returns the exception, for a closer look.
template <class Error, class Action>
Error check_throws(const Action& action, const char* part, const Place& place) {
  try {
    action();
  } catch (const Error& error) {
    check_message(error, part, place);
    return error;
  }
  fail(place, "nothing was thrown");
}

}  // namespace eigenpca::test

#define TEST(name)                                                 \
  void name();                                                     \
  const bool name##_added = eigenpca::test::add_test(#name, name); \
  void name()

#define CHECK(...) eigenpca::test::check(__VA_ARGS__, {__FILE__, __LINE__, #__VA_ARGS__})

#define CHECK_NEAR(found, expected, tolerance) \
  eigenpca::test::check_near(found, expected, tolerance, {__FILE__, __LINE__, #found})

#define CHECK_THROWS(Error, part, ...)                                               \
  eigenpca::test::check_throws<Error>([&] { static_cast<void>(__VA_ARGS__); }, part, \
                                      {__FILE__, __LINE__, #__VA_ARGS__})
