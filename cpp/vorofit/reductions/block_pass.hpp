// The steps that take a block of rows from X to scores, losses and the gradient.
#pragma once

#include <optional>

#include "vorofit/reductions/loss_sum.hpp"
#include "vorofit/reductions/precise_columns.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {

// A table shaped like theta, laid out once for all the threads of a pass.
struct Coefficients {
  Coefficients(const Shape& shape, const Table& table, const Indices& precise_columns = {});
  Coefficients(const Shape& shape, const Predictor& predictor);
  Coefficients(const Coefficients&) = delete;

  const Table& theta;
  const ColumnList precise;
  Table storage;
  Lines arranged;  // with zeros for the precise columns, and perhaps without softmax's last line
};

// What one thread needs for its part of a pass.
class BlockPass {
 public:
  // `other_lines` are those of the products that the caller will add to the predictor's.
  BlockPass(const Rows& rows, const Predictor& predictor, const Coefficients& coefficients,
            Range part, Index block_rows, Use use, Index other_lines = 0);

  // Loads each block of the part, and calls action(its rows).
  template <class Action>
  void for_each(const Action& action) {
    position = part_.begin;
    for_each_block(rows_.selection(), part_, block_rows, [&](Selection own) {
      boosts = rows_.boosts() ? rows_.boosts() + position : nullptr;
      load(own);
      action(own);
      position += own.count;
    });
  }

  // out = X theta
  void multiply(const Coefficients& coefficients, MutableLines out);
  // Takes the predictor's scores to `lines`.
  void apply_loss();
  // arranged += X' factors
  void add_transposed_product(Lines factors, Table& arranged);
  void add_to_gradient();
  // The losses and gradient of the blocks so far.
  LossSum::Result finish();

  const Index block_rows;
  const std::unique_ptr<Block> block;
  LossLines lines;
  Index position = 0;              // of the block among the rows
  const double* boosts = nullptr;  // of the block's rows; already in their weights

 private:
  void load(Selection own);

  const Rows& rows_;
  const Predictor& predictor_;
  const Coefficients& coefficients_;
  const Range part_;
  Responses responses_;
  Panel panel_, totals_;
  Table gradient_;
  double curvature_ = 0;
  std::optional<PreciseColumns> precise_;
};

inline Index most_block_rows(const Rows& rows, Index lines, Use use) {
  return std::min(rows.matrix->block_rows(lines, use),
                  round_up(std::max<Index>(rows.count(), 1), kLanes));
}

struct PassSize {
  Index partial_numbers = 0;  // in the result of each stripe
  Index other_lines = 0;
  double other_cycles_per_row = 0;
  Use use = Use::products;
};

inline Index pass_stripes(const Shape& shape, const Predictor& predictor, PassSize size) {
  const double cycles_per_row =
      shape.product_cycles_per_row(predictor.lines() + size.other_lines) +
      size.other_cycles_per_row +
      PreciseColumns::cycles_per_row(size_of(predictor.precise), predictor.lines());
  return count_stripes(static_cast<double>(shape.rows) * cycles_per_row, size.partial_numbers);
}

// Merges sum_part(BlockPass&) over stripes of the rows.
template <class SumPart>
auto sum_blocks(const Rows& rows, const Predictor& predictor, PassSize size,
                const SumPart& sum_part) {
  Shape shape = rows.matrix->shape;
  const Index lines = predictor.lines() + size.other_lines;
  const Index block_rows = most_block_rows(rows, lines, size.use);
  const Coefficients coefficients(shape, predictor);
  shape.rows = rows.count();
  const Index stripes = pass_stripes(shape, predictor, size);
  return sum_stripes(
      rows, block_rows, stripes,
      [&](Range part) {
        BlockPass pass(rows, predictor, coefficients, part, block_rows, size.use, size.other_lines);
        return sum_part(pass);
      },
      size.partial_numbers);
}

}  // namespace vorofit
