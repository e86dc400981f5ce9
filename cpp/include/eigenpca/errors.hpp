// What the library throws. Bad arguments and bad data are std::invalid_argument; an answer that no
// route could make accurate is std::runtime_error; too little memory is std::bad_alloc;
// a side too long for LAPACK's 32-bit sizes is std::length_error.
#pragma once

#include <cstddef>
#include <new>
#include <stdexcept>
#include <string>

#define EIGENPCA_API __attribute__((visibility("default")))

namespace eigenpca {

// A cell holds NaN or infinity.
class EIGENPCA_API NotFinite : public std::invalid_argument {
 public:
  NotFinite(const std::string& message, std::ptrdiff_t row, std::ptrdiff_t column)
      : std::invalid_argument(message), row_(row), column_(column) {}

  // Where the first such cell is in the matrix that was passed.
  std::ptrdiff_t row() const { return row_; }
  std::ptrdiff_t column() const { return column_; }

 private:
  std::ptrdiff_t row_;
  std::ptrdiff_t column_;
};

// The work cannot fit in this machine's memory. Thrown before anything is allocated for it.
class EIGENPCA_API TooLarge : public std::bad_alloc {
 public:
  explicit TooLarge(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string that copies without throwing
};

}  // namespace eigenpca
