#include "vorofit/matrix/dense.hpp"

#include <algorithm>

#include "vorofit/matrix/dense_block.hpp"
#include "vorofit/matrix/polynomial.hpp"

namespace vorofit {
namespace {

Shape dense_shape(Index rows, Index columns) {
  return {rows, columns, static_cast<double>(columns), false};
}

Vector padded(const Vector& values) {
  if (values.size() == 0) return values;
  Vector result = Vector::Zero(values.size() + kLanes);
  result.head(values.size()) = values;
  return result;
}

}  // namespace

class DenseMatrix::Reader final : public DenseBlock {
 public:
  Reader(const DenseMatrix& matrix, Index most_rows, Index classes, Use use)
      : DenseBlock(matrix.shape.columns, most_rows, matrix.reads_by_rows(classes, use)),
        matrix_(matrix),
        // From here on a line is a column of `view_`, whichever way the block is held.
        view_(by_rows() ? matrix.view_.transposed() : matrix.view_),
        // With more classes, converting once is cheaper than converting in every tile.
        may_borrow_(use == Use::products &&
                    (view_.element == Element::float64 ||
                     (view_.element == Element::float32 && classes == 1)) &&
                    view_.row_stride == 1 && matrix.selected_.empty() &&
                    matrix.of_columns_.empty() && matrix.of_rows_.empty()) {}

  void load(Selection rows) override {
    const Selection columns{0, matrix_.shape.columns,
                            matrix_.selected_.empty() ? nullptr : matrix_.selected_.data()};
    Selection ahead = rows;
    if (ahead.next >= 0) ahead.next = matrix_.stored_row(rows.next);
    if (!columns.list) aim_past(matrix_.view_, ahead, prefetcher);
    if (matrix_.chosen_rows_.list) rows = stored(rows);
    const Selection along = by_rows() ? columns : rows, across = by_rows() ? rows : columns;
    if (may_borrow_ && !rows.list && along.count >= kLanes) {
      const auto lend = [&](const auto* data) {
        const LinesOf<std::remove_reference_t<decltype(*data)>> all{data, view_.column_stride, 0};
        borrow(rows.count, all.slice(across.first, across.count).from(along.first));
      };
      view_.element == Element::float64 ? lend(static_cast<const double*>(view_.data))
                                        : lend(static_cast<const float*>(view_.data));
      return;
    }
    const MutableLines lines = own(rows.count);
    pack(view_, along, across, lines, &prefetcher);
    const bool is_along_first = matrix_.maps_rows_first_ != by_rows();
    const Affine& of_along = by_rows() ? matrix_.of_columns_ : matrix_.of_rows_;
    if (is_along_first) apply_along(of_along, along, lines);
    apply_across(by_rows() ? matrix_.of_rows_ : matrix_.of_columns_, along, across, lines);
    if (!is_along_first) apply_along(of_along, along, lines);
  }

 private:
  Selection stored(Selection rows) {
    if (!rows.list) return matrix_.chosen_rows_.slice(rows.first, rows.count).simplified();
    stored_rows_.resize(rows.count);
    for (Index i = 0; i < rows.count; ++i) stored_rows_[i] = matrix_.stored_row(rows[i]);
    return {0, rows.count, stored_rows_.data()};
  }

  static void apply_along(const Affine& affine, Selection along, MutableLines lines) {
    if (affine.empty()) return;
    const double *shift = &affine.shift[along.first], *scale = &affine.scale[along.first];
    for (Index j = 0; j < lines.count; ++j) {
      double* line = lines[j];
      for (Index at = 0; at < along.count; at += kLanes) {
        const Lanes shifted = vorofit::load(line + at) - vorofit::load(shift + at);
        store(line + at, shifted * vorofit::load(scale + at));
      }
      std::fill(line + along.count, line + along.padded(), 0);
    }
  }

  static void apply_across(const Affine& affine, Selection along, Selection across,
                           MutableLines lines) {
    if (affine.empty()) return;
    for (Index j = 0; j < lines.count; ++j) {
      const double shift = affine.shift[across[j]], scale = affine.scale[across[j]];
      if (shift == 0 && scale == 1) continue;
      double* line = lines[j];
      for (Index at = 0; at < along.count; at += kLanes) {
        store(line + at, (vorofit::load(line + at) - shift) * scale);
      }
      std::fill(line + along.count, line + along.padded(), 0);
    }
  }

  const DenseMatrix& matrix_;
  const View view_;
  const bool may_borrow_;
  Indices stored_rows_;
};

DenseMatrix::DenseMatrix(const View& view, Indices selected, Affine of_columns, Affine of_rows,
                         bool maps_rows_first, Selection chosen_rows)
    : Matrix(dense_shape(chosen_rows.list ? chosen_rows.count : view.rows,
                         selected.empty() ? view.columns : size_of(selected))),
      view_(view),
      selected_(std::move(selected)),
      of_columns_(std::move(of_columns)),
      of_rows_(std::move(of_rows)),
      maps_rows_first_(maps_rows_first),
      chosen_rows_(chosen_rows) {}

bool DenseMatrix::reads_by_rows(Index classes, Use use) const {
  return use == Use::products && selected_.empty() && keeps_rows(view_.columns, classes) &&
         (std::abs(view_.column_stride) < std::abs(view_.row_stride) || view_.rows < kLanes);
}

Index DenseMatrix::block_rows(Index classes, Use use) const {
  if (!reads_by_rows(classes, use))
    return DenseBlock::column_block_rows(shape.columns, classes, use);
  // One class is bound by memory and wants the first-level cache; more want long tiles.
  Index rows = classes == 1 ? 8 : 32;
  while (rows < 128 && rows * shape.columns < 1536) rows *= 2;
  return rows;
}

std::unique_ptr<Block> DenseMatrix::make_block(Index most_rows, Index classes, Use use) const {
  return std::make_unique<Reader>(*this, most_rows, classes, use);
}

std::unique_ptr<Matrix> DenseMatrix::transformed(const Transform& transform) const {
  if (transform.degree > 1) return std::make_unique<PolynomialMatrix>(*this, transform);
  const Affine affine = transform.shift.size() > 0
                            ? Affine{padded(transform.shift), padded(transform.scale)}
                            : of_columns_;
  return std::unique_ptr<Matrix>(
      new DenseMatrix(view_, transform.selected, affine, of_rows_, true, chosen_rows_));
}

DenseMatrix DenseMatrix::transposed() const {
  const Index* list = chosen_rows_.list;
  return DenseMatrix(view_.transposed(), Indices(list, list + chosen_rows_.count), of_rows_,
                     of_columns_, !maps_rows_first_);
}

}  // namespace vorofit
