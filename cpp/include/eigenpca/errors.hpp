// What the library throws. Bad arguments and bad data are std::invalid_argument; an answer that no
// route could make accurate is std::runtime_error; too little memory is std::bad_alloc;
// a side too long for LAPACK's 32-bit sizes is std::length_error.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

// Functions are exported one by one. A DLL that exported a class would export its inline members
// too, which allocate Eigen's matrices and so must be compiled with the caller's flags.
#if !defined(_WIN32)
#define EIGENPCA_API __attribute__((visibility("default")))
#elif defined(EIGENPCA_BUILDING)
#define EIGENPCA_API __declspec(dllexport)
#else
#define EIGENPCA_API __declspec(dllimport)
#endif

// An exception's type must be one and the same on both sides. Windows tells that by its name.
#ifdef _WIN32
#define EIGENPCA_EXCEPTION
#else
#define EIGENPCA_EXCEPTION EIGENPCA_API
#endif

namespace eigenpca {

// One row of the input, or its weight, is at fault: the first such in what was passed.
class EIGENPCA_EXCEPTION BadRow : public std::invalid_argument {
 public:
  // The message without its row number, for a caller whose input is a slice of something larger.
  struct Wording {
    std::string before_row, after_row;
  };

  BadRow(const std::string& message, std::ptrdiff_t row, const Wording& wording)
      : std::invalid_argument(message), row_(row), wording_(std::make_shared<Wording>(wording)) {}
  std::ptrdiff_t row() const { return row_; }
  const Wording& wording() const { return *wording_; }

 private:
  std::ptrdiff_t row_;
  std::shared_ptr<const Wording> wording_;  // copies without throwing
};

// A cell holds NaN or infinity.
class EIGENPCA_EXCEPTION NotFinite : public BadRow {
 public:
  NotFinite(const std::string& message, std::ptrdiff_t row, std::ptrdiff_t column,
            const Wording& wording)
      : BadRow(message, row, wording), column_(column) {}
  std::ptrdiff_t column() const { return column_; }

 private:
  std::ptrdiff_t column_;
};

// The work cannot fit in the memory that this process may have. The message has the bytes needed.
class EIGENPCA_EXCEPTION TooLarge : public std::bad_alloc {
 public:
  explicit TooLarge(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string that copies without throwing
};

}  // namespace eigenpca
