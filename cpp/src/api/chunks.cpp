// Passes and their partial results as the caller handles them.
//
// Their bytes go between the processes of one fit and are never stored, so they are the fields as
// they lie in memory, after a mark that a change to those fields must change too.
#include <stdexcept>
#include <type_traits>

#include "passes/chunk_pass.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

constexpr std::uint64_t kPassMark = 0x3173736170616370;     // "pcapass1"
constexpr std::uint64_t kPartialMark = 0x3274726170616370;  // "pcapart2"

class Writer {
 public:
  explicit Writer(std::uint64_t mark) { one(mark); }

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (one(fields), ...);
  }

  std::string bytes;

 private:
  template <class Field>
  void one(const Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      raw(&field, 1);
    } else if constexpr (std::is_same_v<Field, std::vector<Index>>) {
      one(static_cast<Index>(field.size()));
      raw(field.data(), field.size());
    } else {
      (*this)(field.rows(), field.cols());
      raw(field.data(), field.size());
    }
  }

  template <class T>
  void raw(const T* first, std::size_t count) {
    if (count > 0) bytes.append(reinterpret_cast<const char*>(first), count * sizeof(T));
  }
};

class Scanner {
 public:
  Scanner(std::string_view bytes, std::uint64_t mark) : left_(bytes) {
    require(next<std::uint64_t>() == mark);
  }

  template <class... Fields>
  void operator()(Fields&... fields) {
    (one(fields), ...);
  }

  template <class Field>
  Field next() {
    Field field{};
    one(field);
    return field;
  }

 private:
  static void require(bool holds) {
    if (!holds)
      throw std::invalid_argument("these bytes are damaged, or from another release of eigenpca");
  }

  template <class Field>
  void one(Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      raw(&field, 1);
    } else if constexpr (std::is_same_v<Field, std::vector<Index>>) {
      const auto count = next<Index>();
      require(count >= 0 && count <= static_cast<Index>(left_.size()));
      field.resize(count);
      raw(field.data(), count);
    } else {
      const auto rows = next<Index>();
      const auto cols = next<Index>();
      require(rows >= 0 && cols >= 0 && 1.0 * rows * cols <= static_cast<double>(left_.size()));
      field.resize(rows, cols);
      raw(field.data(), field.size());
    }
  }

  template <class T>
  void raw(T* first, std::size_t count) {
    require(count * sizeof(T) <= left_.size());
    if (count > 0) left_.copy(reinterpret_cast<char*>(first), count * sizeof(T));
    left_.remove_prefix(count * sizeof(T));
  }

  std::string_view left_;
};

// These list the fields once, for writing and for reading.
template <class Visit, class Layout, class AnyOrder>
void visit_pass(Visit& visit, Layout& layout, AnyOrder& order) {
  auto& centring = order.centring;
  visit(layout.n_rows, layout.cols, layout.is_sparse, layout.by_columns, layout.edges, layout.kept,
        layout.weights);
  visit(order.work, centring.shift.high, centring.shift.middle, centring.shift.low, centring.factor,
        centring.far_columns, order.transposed, order.omits_weights, order.extra_factors,
        order.vectors);
}

template <class Visit, class AnyFindings>
void visit_matrices(Visit& visit, AnyFindings& found) {
  visit(found.sums, found.greatest, found.lower, found.sums_low, found.lower_low);
}

}  // namespace

Partial::Partial() : state_(std::make_unique<PartialState>()) {}
Partial::Partial(const Partial& other) : state_(std::make_unique<PartialState>(*other.state_)) {}
Partial::Partial(Partial&& other) noexcept = default;
Partial::~Partial() = default;

Partial& Partial::operator=(Partial other) noexcept {
  state_ = std::move(other.state_);
  return *this;
}

void Partial::add(const Partial& other, int threads) {
  if (&other == this) return add(Partial(other), threads);
  for (const auto& [place, found] : other.state_->places) {
    const auto [own, is_new] = state_->places.try_emplace(place, found);
    if (!is_new) own->second.add(found, thread_count(threads));
  }
  state_->n_chunks += other.state_->n_chunks;
}

// The places that are new here move over, and leave the others to be added.
void Partial::add(Partial&& other, int threads) {
  state_->places.merge(other.state_->places);
  add(other, threads);
}

double Partial::bytes_held() const {
  Index cells = 0;
  const auto count = [&](const auto&... matrices) { cells += (matrices.size() + ...); };
  for (const auto& [place, found] : state_->places) {
    visit_matrices(count, found);
    for (const TriangleSum::Term& term : found.triangles.terms()) count(term.triangle);
  }
  return static_cast<double>(cells * sizeof(double));
}

std::string Partial::to_bytes() const {
  Writer write(kPartialMark);
  write(state_->n_chunks, static_cast<Index>(state_->places.size()));
  for (const auto& [place, found] : state_->places) {
    write(place, static_cast<Index>(found.triangles.terms().size()));
    visit_matrices(write, found);
    for (const TriangleSum::Term& term : found.triangles.terms())
      write(term.triangle, term.additions);
  }
  return std::move(write.bytes);
}

Partial Partial::from_bytes(std::string_view bytes) {
  Scanner scan(bytes, kPartialMark);
  Partial partial;
  scan(partial.state_->n_chunks);
  for (auto places = scan.next<Index>(); places > 0; --places) {
    Findings& found = partial.state_->places[scan.next<Index>()];
    auto terms = scan.next<Index>();
    visit_matrices(scan, found);
    for (; terms > 0; --terms)
      found.triangles.add({scan.next<Eigen::MatrixXd>(), scan.next<Index>()}, 1);
  }
  return partial;
}

int default_threads() { return thread_count(0); }

Partial Pass::apply(Index chunk, const Input& cells, int threads) const {
  Team team(thread_count(threads));
  Partial partial;
  partial.state() = in_chunks::carry_out(*state_, chunk, cells, team);
  return partial;
}

std::string Pass::to_bytes() const {
  Writer write(kPassMark);
  const Order& order = state_->order;
  visit_pass(write, *state_->layout, order);
  write(order.only_chunk.value_or(-1), order.precision.kind);
  return std::move(write.bytes);
}

Pass Pass::from_bytes(std::string_view bytes) {
  Scanner scan(bytes, kPassMark);
  ChunkLayout layout;
  Order order;
  visit_pass(scan, layout, order);
  if (const auto chunk = scan.next<Index>(); chunk >= 0) order.only_chunk = chunk;
  const auto kind = scan.next<Precision::Kind>();
  for (const Precision& precision : {kInteger, kInt16, kFloat32}) {
    if (precision.kind == kind) order.precision = precision;
  }
  return Pass(std::make_shared<const PassState>(
      PassState{std::make_shared<const ChunkLayout>(std::move(layout)), std::move(order)}));
}

}  // namespace eigenpca
