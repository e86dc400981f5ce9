// How matrices cross into the library: as pointers and strides. Eigen's allocator depends on
// compiler flags, so memory that Eigen owns is only ever allocated and freed by this inline code.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <variant>

namespace eigenpca {

using Index = std::ptrdiff_t;

template <class Scalar>
using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

enum class Type : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  float64,
  long_double,
  bfloat16,
  double_pair,  // two doubles: the one nearest to the number, and what that leaves of it
};

template <class Scalar>
constexpr Type type_of() {
  static_assert(std::is_arithmetic_v<Scalar> || std::is_same_v<Scalar, Eigen::half> ||
                    std::is_same_v<Scalar, Eigen::bfloat16>,
                "eigenpca takes real numbers");
  if constexpr (std::is_same_v<Scalar, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_same_v<Scalar, Eigen::bfloat16>) {
    return Type::bfloat16;
  } else if constexpr (std::is_integral_v<Scalar>) {
    constexpr bool is_signed = std::is_signed_v<Scalar>;
    if (sizeof(Scalar) == 1) return is_signed ? Type::int8 : Type::uint8;
    if (sizeof(Scalar) == 2) return is_signed ? Type::int16 : Type::uint16;
    if (sizeof(Scalar) == 4) return is_signed ? Type::int32 : Type::uint32;
    return is_signed ? Type::int64 : Type::uint64;
  } else {
    if (sizeof(Scalar) == 2) return Type::float16;
    if (sizeof(Scalar) == 4) return Type::float32;
    return sizeof(Scalar) == 8 ? Type::float64 : Type::long_double;
  }
}

// The type of results computed from Scalar: float for float and shorter floats, else double.
template <class Scalar>
using RealOf =
    std::conditional_t<std::is_same_v<Scalar, float> || std::is_same_v<Scalar, Eigen::half> ||
                           std::is_same_v<Scalar, Eigen::bfloat16>,
                       float, double>;

// Cell (i, j) is at byte i * row_stride + j * col_stride from data. Any strides, any alignment.
struct DenseView {
  const void* data = nullptr;
  Type type = Type::float64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  bool byte_swapped = false;
  // If the columns were gathered from different types: each one's own. It says how coarsely the
  // column was rounded, which decides whether a component is null or a column nearly constant.
  const Type* column_types = nullptr;
};

// Compressed sparse rows: row i holds entries starts[i] to starts[i + 1] - 1, whose columns rise
// strictly. All of that is checked before it is relied on.
struct SparseView {
  const void* values = nullptr;
  Type type = Type::float64;
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;              // the length of values and of columns
  const void* starts = nullptr;   // rows + 1 indices
  const void* columns = nullptr;  // entries indices
  Type index_type = Type::int32;  // of starts and columns: int32 or int64
};

// Where results are written: float32 or float64, with strides in bytes.
struct OutputView {
  void* data = nullptr;
  Type type = Type::float64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
};

namespace detail {

// Eigen 3.4 flags X(Eigen::seq(...), Eigen::all) for direct access, but gives it no data().
template <class Dense, class = void>
inline constexpr bool kHasData = false;
template <class Dense>
inline constexpr bool kHasData<Dense, std::void_t<decltype(std::declval<const Dense&>().data())>> =
    true;

}  // namespace detail

// A matrix argument. Matrices, maps and blocks are read where they lie, and must outlive the call.
// An expression is evaluated first, and a sparse matrix not in compressed rows is copied into them.
class Input {
 public:
  Input(const DenseView& view) : view_(view) {}
  Input(const SparseView& view) : view_(view) {}

  template <class Derived>
  Input(const Eigen::DenseBase<Derived>& matrix) : is_column_(Derived::ColsAtCompileTime == 1) {
    if constexpr ((Derived::Flags & Eigen::DirectAccessBit) != 0 && detail::kHasData<Derived>) {
      view_ = dense_view(matrix.derived());
    } else {
      view_ = dense_view(keep<RowMatrix<typename Derived::Scalar>>(matrix.derived()));
    }
  }

  template <class Derived>
  Input(const Eigen::SparseMatrixBase<Derived>& matrix) {
    using Compressed = Eigen::SparseMatrix<
        typename Derived::Scalar, Eigen::RowMajor,
        std::conditional_t<sizeof(typename Derived::StorageIndex) <= 4, int, Index>>;
    if constexpr (std::is_same_v<Derived, Compressed> ||
                  std::is_same_v<Derived, Eigen::Map<Compressed>> ||
                  std::is_same_v<Derived, Eigen::Map<const Compressed>>) {
      if (matrix.derived().isCompressed()) {
        view_ = sparse_view(matrix.derived());
        return;
      }
    }
    Compressed& copy = keep<Compressed>(matrix.derived());
    copy.makeCompressed();
    view_ = sparse_view(copy);
  }

  const DenseView* dense() const { return std::get_if<DenseView>(&view_); }
  const SparseView* sparse() const { return std::get_if<SparseView>(&view_); }
  Index rows() const { return dense() != nullptr ? dense()->rows : sparse()->rows; }
  Index cols() const { return dense() != nullptr ? dense()->cols : sparse()->cols; }
  Type type() const { return dense() != nullptr ? dense()->type : sparse()->type; }

  // A column vector, by its type, of this length stands for one row. Anything else stays as it is.
  Input as_rows_of(Index length) const {
    Input row = *this;
    if (is_column_ && rows() == length) {
      row.view_ = DenseView{dense()->data, type(), 1, length, 0, dense()->row_stride};
    }
    return row;
  }

 private:
  template <class Plain, class Expression>
  Plain& keep(const Expression& expression) {
    auto copy = std::make_shared<Plain>(expression);
    owner_ = copy;
    return *copy;
  }

  template <class Dense>
  static DenseView dense_view(const Dense& matrix) {
    using Scalar = typename Dense::Scalar;
    constexpr Index size = sizeof(Scalar);
    return {matrix.data(), type_of<Scalar>(),         matrix.rows(),
            matrix.cols(), matrix.rowStride() * size, matrix.colStride() * size};
  }

  template <class Sparse>
  static SparseView sparse_view(const Sparse& matrix) {
    return {matrix.valuePtr(),      type_of<typename Sparse::Scalar>(),
            matrix.rows(),          matrix.cols(),
            matrix.nonZeros(),      matrix.outerIndexPtr(),
            matrix.innerIndexPtr(), type_of<typename Sparse::StorageIndex>()};
  }

  std::variant<DenseView, SparseView> view_;
  std::shared_ptr<const void> owner_;
  bool is_column_ = false;
};

// A result argument: any writable float or double matrix, map or block of the right shape.
class Output {
 public:
  Output(const OutputView& view) : view_(view) {}

  template <class Dense, class Plain = std::decay_t<Dense>,
            class = std::enable_if_t<std::is_base_of_v<Eigen::DenseBase<Plain>, Plain>>>
  Output(Dense&& matrix) {  // NOLINT(bugprone-forwarding-reference-overload): Eigen types only
    using Scalar = typename Plain::Scalar;
    static_assert(std::is_same_v<Scalar, RealOf<Scalar>>, "results are float or double");
    constexpr Index size = sizeof(Scalar);
    view_ = {matrix.data(), type_of<Scalar>(),         matrix.rows(),
             matrix.cols(), matrix.rowStride() * size, matrix.colStride() * size};
  }

  const OutputView& view() const { return view_; }

 private:
  OutputView view_;
};

}  // namespace eigenpca
