#pragma once

#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/reductions/gram.hpp"

namespace vorofit {

// With fewer rows than columns, ridge fits, fits of least norm and descent all move theta within
// the span of the rows. A vector u with an entry a row then stands for X'u, and X X' for X.
class RowSpace {
 public:
  explicit RowSpace(DenseMatrix transposed) : transposed_(std::move(transposed)) {}
  static RowSpace of(const DenseMatrix& matrix) { return RowSpace(matrix.transposed()); }

  // The upper triangle of X X'.
  Table kernel() const { return gram_matrix(transposed_); }
  static double kernel_cycles(const Shape& shape) {
    const Shape transposed{shape.columns, shape.rows, static_cast<double>(shape.rows), false};
    return static_cast<double>(shape.columns) * transposed.gram_cycles_per_row();
  }
  // X'u; rows of u past those of X are ignored.
  Table to_columns(const Table& u) const { return multiply(transposed_, u); }
  const DenseMatrix& transposed() const { return transposed_; }

 private:
  const DenseMatrix transposed_;
};

}  // namespace vorofit
