// Each task keeps a slice of the columns and a group of panels of the classes. Slices and panels
// depend on the shape alone. Groups follow the threads, but no sum runs across a group.
#include <optional>

#include "vorofit/matrix/single_rows.hpp"
#include "vorofit/solvers/dual/products.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {
namespace {

using namespace tuning;

struct Split {
  Index block_rows, slices = 1, panels, most_groups;

  Split(Index columns, Index classes) {
    // Rows that share a class interfere, and a block should have few such pairs.
    block_rows =
        std::clamp(round_up(classes / kClassesPerBlockRow, 16), kLeastBlockRows, kMostBlockRows);
    const Index registers = divide_up(classes, kSingles);
    const Index tasks =
        std::min(2 * block_rows * columns * registers / kLeastTaskProducts, kMostDualTasks);
    while (2 * slices <= tasks &&
           columns / (2 * slices) >= (slices == 1 ? kLeastHalfColumns : kLeastSliceColumns))
      slices *= 2;
    panels = divide_up(registers, kPanelRegisters);
    Index groups = 1;
    while (2 * groups * slices <= tasks && 2 * groups * (kPanelRegisters / 2) <= registers)
      groups *= 2;
    if (panels < 4 * groups) panels = round_up(panels, groups);
    most_groups = std::clamp<Index>(tasks / slices, 1, panels);
  }
};

class DenseProducts final : public DualProducts {
 public:
  DenseProducts(const DenseMatrix& matrix, Index classes, Split split_up)
      : DualProducts(matrix.shape.columns, classes, split_up.block_rows, split_up.slices),
        matrix_(matrix),
        groups_(std::min(divide_up(thread_limit(), slices), split_up.most_groups)),
        length_(single_stride(slice_columns(slices - 1).size() + kColumnStep)),
        moved_squares_(slices * split_up.panels) {
    tasks = slices * groups_;
    for (Index at = 0; at < split_up.panels; ++at)
      panels_.push_back(split(padded_classes, at, split_up.panels, kSingles));
    blocks_.setZero(tasks * 2 * block_rows * length_);
    // Stored by columns, each visit gathers its row entry by entry. A small table is spared that.
    const Index rows = matrix.shape.rows;
    if (matrix.view().column_stride == 1 || rows * columns > kMostTransposedNumbers) return;
    Indices stored(rows);
    for (Index i = 0; i < rows; ++i) stored[i] = matrix.stored_row(i);
    pack(matrix.view().transposed(), {0, columns}, Selection{0, rows, stored.data()}.simplified(),
         copy_.emplace(rows, columns));
  }

  void prepare() override {
    reader_.emplace(matrix_, means, scales);
    if (copy_)
      reader_->read_copy({copy_->data, Element::float64, copy_->count, columns, copy_->stride, 1});
  }

  Range run(Index task, const Turn& turn) override {
    const Index slice = task / groups_;
    const Range own = slice_columns(slice),
                group = split(size_of(panels_), task % groups_, groups_);
    const auto block = [&](Index number) {
      return &blocks_[(2 * task + number % 2) * block_rows * length_];
    };
    if (!turn.is_repeat) read_block(task, turn.scored, block(turn.number));
    for (Index at = group.begin; at < group.end; ++at) {
      const Range panel = panels_[at];
      Singles square{};
      // A chunk of the weights is scored while its update has left it in the first-level cache.
      for (Index first = own.begin; first < own.end; first += kChunkColumns) {
        const Range part{first, std::min(first + kChunkColumns, own.end)};
        with_constant<kPanelRegisters>(panel.size() / kSingles, [&](auto registers) {
          if (turn.moved.count > 0)
            square += move<registers>(block(turn.number + 1) + first - own.begin, turn.moved.count,
                                      part, panel);
          reader_->score<registers>(
              {block(turn.number) + first - own.begin, length_, turn.scored.count}, part,
              &weights[place(first, panel)], {scores(slice, 0) + panel.begin, stride, block_rows},
              first > own.begin, at == group.begin ? turn.coming : Selection{});
        });
      }
      moved_squares_[slice * size_of(panels_) + at].value = sum(square);
    }
    return slice > 0 ? Range{} : Range{panels_[group.begin].begin, panels_[group.end - 1].end};
  }

  float moved_square() const override {
    float total = 0;
    for (const Square& square : moved_squares_) total += square.value;
    return total;
  }

 private:
  struct alignas(64) Square {
    float value = 0;
  };

  Range slice_columns(Index slice) const {
    return split(round_up(columns, kColumnStep), slice, slices, kColumnStep);
  }
  Range within_matrix(Range own) const { return {own.begin, std::min(own.end, columns)}; }

  void read_block(Index task, Selection rows, float* block) {
    const Range own = within_matrix(slice_columns(task / groups_));
    for (Index i = 0; i < rows.count; ++i) {
      const float square = reader_->read(rows[i], own, block + i * length_);
      if (task % groups_ == 0) row_square(task / groups_, i) = square;
    }
  }

  template <Index Registers>
  __attribute__((noinline)) Singles move(const float* block, Index rows, Range part, Range panel) {
    constexpr Index kLeft = lines_of_tile(Registers);
    const float* right = changes(0) + panel.begin;
    const Index length = length_, step = stride;
    float *to = &weights[place(part.begin, panel)],
          *also = sums.size() > 0 ? &sums[place(part.begin, panel)] : nullptr;
    Singles squares[kLeft] = {};
    NoPrefetcher none;
    for (Index first = 0; first < part.size(); first += kLeft) {
      Singles tile[kLeft][Registers] = {};
      add_outer_products(
          tile, rows,
          [&](Index j, Index i) { return broadcast_single(block[i * length + first + j]); },
          [&](Index i, Index r) { return load_singles(right + i * step + r * kSingles); }, none);
#pragma GCC unroll 8
      for (Index j = 0; j < kLeft; ++j) {
#pragma GCC unroll 8
        for (Index r = 0; r < Registers; ++r) {
          const Index at = ((first + j) * Registers + r) * kSingles;
          squares[j] = multiply_add(tile[j][r], tile[j][r], squares[j]);
          store(to + at, load_singles(to + at) + tile[j][r]);
          if (also) store(also + at, load_singles(also + at) + tile[j][r]);
        }
      }
    }
    for (Index j = 1; j < kLeft; ++j) squares[0] += squares[j];
    return squares[0];
  }

  const DenseMatrix& matrix_;
  std::optional<SingleRows> reader_;
  std::optional<Panel> copy_;
  const Index groups_, length_;
  Floats blocks_;  // two for each task, in turn: its slice of each row, in lines of length_
  std::vector<Square> moved_squares_;
};

}  // namespace

Index most_dense_tasks(Index columns, Index classes) {
  const Split split_up(columns, classes);
  return split_up.slices * split_up.most_groups;
}

std::unique_ptr<DualProducts> dense_products(const DenseMatrix& matrix, Index classes) {
  return std::make_unique<DenseProducts>(matrix, classes, Split(matrix.shape.columns, classes));
}

}  // namespace vorofit
