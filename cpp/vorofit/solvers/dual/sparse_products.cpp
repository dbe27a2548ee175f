// A block is one row: sparse rows share too few columns to gain by more.
#include "vorofit/matrix/sparse.hpp"
#include "vorofit/matrix/tile.hpp"
#include "vorofit/solvers/dual/products.hpp"

namespace vorofit {
namespace {

class SparseProducts final : public DualProducts {
 public:
  SparseProducts(const SparseView& view, Index classes)
      : DualProducts(view.columns, classes, 1, 1), view_(view) {
    panels_ = {{0, padded_classes}};
  }

  Range run(Index, const Turn& turn) override {
    if (turn.moved.count > 0) {
      for (Floats* table : {&weights, &sums}) {
        if (table->size() > 0)
          for_each_group(
              [&](auto registers, Index first) { move<registers>(table->data(), first); });
      }
    }
    if (turn.scored.count > 0) {
      read_row(turn.scored[0]);
      for_each_group([&](auto registers, Index first) { score<registers>(first); });
    }
    if (turn.coming.count > 0) prefetch(turn.coming[0]);
    return {0, padded_classes};
  }

  // One row interferes with no other, so no step is ever shortened.
  float moved_square() const override { return 0; }

 private:
  static constexpr Index kMostPrefetched = 128;

  static constexpr Index kGroupRegisters = 8;

  template <class Action>
  VOROFIT_INLINE void for_each_group(const Action& action) const {
    for (Index first = 0; first < padded_classes; first += kGroupRegisters * kSingles)
      with_constant<kGroupRegisters>((padded_classes - first) / kSingles,
                                     [&](auto registers) { action(registers, first); });
  }

  void read_row(Index row) {
    const Index begin = view_.offsets[row];
    indices_ = view_.indices + begin;
    entries_ = view_.offsets[row + 1] - begin;
    if (values_.size() < entries_) values_.resize(2 * entries_);
    for (Index at = 0; at < entries_; ++at)
      values_[at] = static_cast<float>(view_.values[begin + at] * scales[indices_[at]]);
    row_square(0, 0) = values_.head(entries_).square().sum();
  }

  void prefetch(Index row) const {
    const Index count = padded_classes;
    for (Index at = view_.offsets[row], end = view_.offsets[row + 1]; at < end; ++at) {
      const Index place = view_.indices[at] * count;
      if (at % 8 == 0) __builtin_prefetch(view_.values + at);
      for (Index k = 0; k < std::min(count, kMostPrefetched); k += 16)
        __builtin_prefetch(weights.data() + place + k);
    }
  }

  template <Index Registers>
  void move(float* table, Index first) {
    Singles change[Registers];
    for (Index r = 0; r < Registers; ++r)
      change[r] = load_singles(changes(0) + first + r * kSingles);
    const float* values = values_.data();
    const std::int32_t* indices = indices_;
    for (Index at = 0, entries = entries_, count = padded_classes; at < entries; ++at) {
      float* line = table + indices[at] * count + first;
      const Singles x = broadcast_single(values[at]);
      for (Index r = 0; r < Registers; ++r)
        store(line + r * kSingles, multiply_add(x, change[r], load_singles(line + r * kSingles)));
    }
  }

  template <Index Registers>
  void score(Index first) {
    Singles tile[1][Registers] = {};
    NoPrefetcher none;
    add_outer_products(
        tile, entries_, [&](Index, Index at) { return broadcast_single(values_[at]); },
        [&](Index at, Index r) {
          return load_singles(&weights[indices_[at] * padded_classes + first + r * kSingles]);
        },
        none);
    for (Index r = 0; r < Registers; ++r) store(scores(0, 0) + first + r * kSingles, tile[0][r]);
  }

  const SparseView view_;
  // The row that was scored last.
  Floats values_;
  const std::int32_t* indices_ = nullptr;
  Index entries_ = 0;
};

}  // namespace

std::unique_ptr<DualProducts> sparse_products(const SparseMatrix& matrix, Index classes) {
  return std::make_unique<SparseProducts>(matrix.view(), classes);
}

}  // namespace vorofit
