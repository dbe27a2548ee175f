#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// The products of a few columns of a block, and of the column of ones, in double-double arithmetic.
// Two timestamps whose difference matters cancel nine digits of each score and of the gradient.
class PreciseColumns {
 public:
  PreciseColumns(const ColumnList& columns, Index lines, bool is_softmax, Index most_rows);

  // Softmax's scores are left less their largest, which may be far above their differences.
  void add_scores(const Block& block, const Table& theta, MutableLines scores, Index length);
  void add_gradient(const Block& block, Lines residuals, Index length);
  // A row for each of the columns, and one for the intercept.
  PreciseTable gradient() const;

  static double cycles_per_row(Index columns, Index lines) {
    return static_cast<double>(columns * (1 + 2 * lines));
  }

  const ColumnList& list;

 private:
  const Index lines_;
  const bool is_softmax_;
  Panel values_, largest_classes_, excesses_;
  std::vector<PreciseLanes> scores_, gradient_;
};

// Puts the rows of PreciseColumns::gradient in their places in one that is shaped like theta.
inline void take_precise_rows(const PreciseTable& precise, const Indices& columns,
                              Table& gradient) {
  if (columns.empty()) return;
  gradient(columns, Eigen::indexing::all) = precise.high.topRows(size_of(columns));
  gradient.bottomRows(1) = precise.high.bottomRows(1);
}

}  // namespace vorofit
