#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// A dense array of any element type and strides. Doubles that need no change are read in place;
// anything else is converted a block at a time.
class DenseMatrix final : public Matrix {
 public:
  // Shorter rows would leave most lanes idle, so their blocks are transposed.
  static constexpr Index kShortestRow = 16;

  explicit DenseMatrix(const View& view) : DenseMatrix(view, {}, {}) {}

  Index block_rows(Index classes, Use use) const override;
  std::unique_ptr<Block> make_block(Index most_rows, Use use) const override;
  // Shifts and scales replace any earlier ones.
  std::unique_ptr<Matrix> transformed(const Transform& transform) const override;
  // Of a matrix with all its columns.
  DenseMatrix transposed() const;

  const View& view() const { return view_; }

 private:
  class Reader;
  struct Affine {
    Vector shift, scale;  // padded to whole registers
    bool empty() const { return shift.size() == 0; }
  };

  DenseMatrix(const View& view, Indices selected, Affine of_columns, Affine of_rows = {});
  bool reads_by_rows(Use use) const;

  View view_;
  Indices selected_;
  Affine of_columns_, of_rows_;
};

}  // namespace vorofit
