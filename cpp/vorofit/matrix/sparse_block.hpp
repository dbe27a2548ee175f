#pragma once

#include "vorofit/matrix/sparse.hpp"

namespace vorofit {

// A block of sparse rows as one run of entries. With one class, the products go over that run
// rather than row by row: the end of each short row would be a mispredicted branch.
class SparseBlock final : public Block {
 public:
  SparseBlock(const SparseView& view, Index most_rows);

  void load(Selection rows) override;
  void add_scores(Lines coefficients, MutableLines scores) override;
  void add_gradient(Lines residuals, MutableLines gradient) override;
  void add_gram(const double* weights, Range band, MutableLines gram) override;
  void scatter(Index row, double factor, double* dense) const override;
  void copy_columns(const ColumnList& list, MutableLines out) const override;
  void raise_maxima(double* maxima) const override;
  void map_entries(EntryMap map) override;

 private:
  void add_scores_of_one(const double* coefficients, double* scores);
  void add_gradient_of_one(const double* residuals, double* gradient);
  Index entries() const { return starts_[rows_]; }

  const SparseView view_;
  const Index usual_length_;  // whole registers, enough for most rows
  Index rows_ = 0;
  Indices starts_;  // row i has entries starts_[i] to starts_[i + 1]; the padding rows are empty
  const double* values_ = nullptr;
  const std::int32_t* indices_ = nullptr;
  Vector own_values_, by_entry_;
  Eigen::VectorX<std::int32_t> own_indices_;
};

}  // namespace vorofit
