#pragma once

#include <variant>

#include "vorofit/matrix/dense.hpp"
#include "vorofit/matrix/sparse.hpp"

namespace vorofit {

// The numbers of a dense or sparse matrix as the user stored them, a few rows at a time.
class StoredRows {
 public:
  explicit StoredRows(const Matrix& matrix) : columns(matrix.shape.columns) {
    if (matrix.shape.is_sparse) {
      view_ = dynamic_cast<const SparseMatrix&>(matrix).view();
    } else {
      view_ = dense_view(matrix);
      chosen_ = dynamic_cast<const DenseMatrix&>(matrix).chosen_rows();
    }
  }

  // As `pack`. The prefetcher is aimed at the rows to come.
  void copy(Selection rows, Range part, MutableLines out, Prefetcher* prefetcher = nullptr) const {
    if (const View* view = std::get_if<View>(&view_)) {
      Indices stored(chosen_.list ? rows.count : 0);
      for (Index i = 0; i < size_of(stored); ++i) stored[i] = chosen_[rows[i]];
      if (chosen_.list) rows = {0, rows.count, stored.data()};
      if (prefetcher) aim_past(*view, rows, *prefetcher);
      return pack(*view, rows, {part.begin, part.size()}, out, prefetcher);
    }
    for (Index j = 0; j < part.size(); ++j) fill(out[j], rows.count, 0);
    for_each_entry(rows, [&](Index i, Index j, double value) {
      if (j >= part.begin && j < part.end) out[j - part.begin][i] = value;
    });
  }

  Table table(Selection rows) const {
    const Panel lines(columns, rows.count);
    copy(rows, {0, columns}, lines);
    return Table::NullaryExpr(rows.count, columns, [&](Index i, Index j) { return lines[j][i]; });
  }

  // visit(position among the rows, column, value) for each entry that is stored.
  template <class Visit>
  void for_each_entry(Selection rows, const Visit& visit) const {
    if (std::holds_alternative<View>(view_)) {
      const Panel lines(columns, rows.count);
      copy(rows, {0, columns}, lines);
      for (Index j = 0; j < columns; ++j) {
        for (Index i = 0; i < rows.count; ++i) visit(i, j, lines[j][i]);
      }
      return;
    }
    const SparseView& view = std::get<SparseView>(view_);
    for (Index i = 0; i < rows.count; ++i) {
      for (Index at = view.offsets[rows[i]]; at < view.offsets[rows[i] + 1]; ++at)
        visit(i, view.indices[at], view.values[at]);
    }
  }

  const Index columns;

 private:
  std::variant<View, SparseView> view_;
  Selection chosen_;
};

}  // namespace vorofit
