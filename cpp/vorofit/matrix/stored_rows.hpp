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
    }
  }

  // As `pack`. The prefetcher is aimed at the rows to come.
  void copy(Selection rows, Range part, MutableLines out, Prefetcher* prefetcher = nullptr) const {
    if (const View* view = std::get_if<View>(&view_)) {
      if (prefetcher) aim_past(*view, rows, *prefetcher);
      return pack(*view, rows, {part.begin, part.size()}, out, prefetcher);
    }
    const SparseView& view = std::get<SparseView>(view_);
    for (Index j = 0; j < part.size(); ++j) fill(out[j], rows.count, 0);
    for (Index i = 0; i < rows.count; ++i) {
      for (Index at = view.offsets[rows[i]]; at < view.offsets[rows[i] + 1]; ++at) {
        const Index j = view.indices[at];
        if (j >= part.begin && j < part.end) out[j - part.begin][i] = view.values[at];
      }
    }
  }

  const Index columns;

 private:
  std::variant<View, SparseView> view_;
};

}  // namespace vorofit
