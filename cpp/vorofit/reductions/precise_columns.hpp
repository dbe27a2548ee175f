#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// The products of a few columns of a block, and of the column of ones, in double-double arithmetic.
// Two timestamps whose difference matters cancel nine digits of each score and of the gradient.
class PreciseColumns {
 public:
  PreciseColumns(const ColumnList& columns, Index lines, Index most_rows);

  // With `is_softmax`, scores are left less their largest, which may be far above their
  // differences.
  void add_scores(const Block& block, const Table& theta, bool is_softmax, MutableLines scores,
                  Index length);
  // For the block of the last add_scores.
  void add_gradient(Lines residuals, Index length);
  // A row for each of the columns, and one for the intercept.
  PreciseTable gradient() const;

  static double cycles_per_row(Index columns, Index lines) {
    return static_cast<double>(columns * (1 + 2 * lines));
  }

  const ColumnList& list;

 private:
  const Index lines_;
  Panel values_;
  std::vector<PreciseLanes> scores_, gradient_;
};

}  // namespace vorofit
