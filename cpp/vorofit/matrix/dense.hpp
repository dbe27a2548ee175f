#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// A dense array of any element type and strides. Floats that need no change are read in place;
// anything else is converted a block at a time.
class DenseMatrix final : public Matrix {
 public:
  struct Affine {
    Vector shift, scale;  // padded to whole registers
    bool empty() const { return shift.size() == 0; }
  };

  // Whether blocks of a C array are used as they are. Short rows would leave most lanes idle, and
  // a sum across lanes for each of many classes costs more than transposing once.
  static bool keeps_rows(Index columns, Index classes) {
    return columns >= std::max<Index>(16, 3 * classes);
  }

  explicit DenseMatrix(const View& view) : DenseMatrix(view, {}, {}) {}

  // Only these rows of the view, in their order. The list must outlive it.
  DenseMatrix(const View& view, Selection rows) : DenseMatrix(view, {}, {}, {}, true, rows) {}

  Index block_rows(Index classes, Use use) const override;
  std::unique_ptr<Block> make_block(Index most_rows, Index classes, Use use) const override;
  // Shifts and scales replace any earlier ones.
  std::unique_ptr<Matrix> transformed(const Transform& transform) const override;
  // Of a matrix with all its columns.
  DenseMatrix transposed() const;

  const View& view() const { return view_; }
  Index stored_row(Index row) const { return chosen_rows_[row]; }
  Selection chosen_rows() const { return chosen_rows_; }
  const Affine& column_map() const { return of_columns_; }

 private:
  class Reader;

  DenseMatrix(const View& view, Indices selected, Affine of_columns, Affine of_rows = {},
              bool maps_rows_first = true, Selection chosen_rows = {});
  bool reads_by_rows(Index classes, Use use) const;

  View view_;
  Indices selected_;
  Affine of_columns_, of_rows_;
  bool maps_rows_first_;
  Selection chosen_rows_;  // without a list: all
};

// Of a matrix that is known to be dense, and to have all its rows.
inline const View& dense_view(const Matrix& matrix) {
  return dynamic_cast<const DenseMatrix&>(matrix).view();
}

}  // namespace vorofit
