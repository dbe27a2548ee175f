#pragma once

#include <cstdint>

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// Compressed rows: row i holds entries offsets[i] to offsets[i + 1].
struct SparseView {
  const double* values = nullptr;
  const std::int32_t* indices = nullptr;
  const std::int64_t* offsets = nullptr;
  Index rows = 0;
  Index columns = 0;

  // A row's entries may come in any order, but SparseMatrix needs each column at most once.
  bool has_duplicates() const;
};

class SparseMatrix final : public Matrix {
 public:
  explicit SparseMatrix(const SparseView& view);

  Index block_rows(Index classes, Use use) const override;
  std::unique_ptr<Block> make_block(Index most_rows, Index classes, Use use) const override;
  // Copies the entries that remain. A shifted column becomes full, so shift only nearly full ones.
  // Either selects or shifts, not both at once.
  std::unique_ptr<Matrix> transformed(const Transform& transform) const override;
  // A copy, whose rows are the columns.
  std::unique_ptr<SparseMatrix> transposed() const;

  const SparseView& view() const { return view_; }

 private:
  struct Storage {
    std::vector<double> values;
    std::vector<std::int32_t> indices;
    std::vector<std::int64_t> offsets{0};
  };
  static std::unique_ptr<SparseMatrix> owning(Storage storage, Index columns);
  Storage select(const Indices& selected) const;
  Storage shift_and_scale(const Vector& shift, const Vector& scale) const;

  SparseView view_;
  Storage storage_;
};

}  // namespace vorofit
