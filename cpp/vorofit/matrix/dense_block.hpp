#pragma once

#include <optional>
#include <variant>

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// The products of a block of numbers held by rows or by columns. Subclasses say where its lines
// come from: the user's memory, a converted copy, or a formula.
class DenseBlock : public Block {
 public:
  void add_scores(Lines coefficients, MutableLines scores) final {
    add_product(by_rows_, coefficients, scores);
  }
  void add_gradient(Lines residuals, MutableLines gradient) final {
    add_product(!by_rows_, residuals, gradient);
  }
  void add_gram(const double* weights, Range band, MutableLines gram) final;
  void scatter(Index row, double factor, double* dense) const final;
  void copy_columns(const ColumnList& list, MutableLines out) const final;
  void raise_maxima(double* maxima) const final;
  void map_entries(EntryMap map) final;

  static Index column_block_rows(Index columns, Index classes, Use use);

 protected:
  DenseBlock(Index columns, Index most_rows, bool by_rows)
      : columns_(columns), most_rows_(most_rows), by_rows_(by_rows) {}

  // The block is `lines`, which are at least a register long.
  using AnyLines = std::variant<Lines, LinesOf<const float>>;
  void borrow(Index rows, AnyLines lines);
  // The block is the scratch lines returned, which the caller fills with finite padding.
  // A Gram matrix needs this form, by columns.
  MutableLines own(Index rows);

  bool by_rows() const { return by_rows_; }

  Prefetcher prefetcher;

 private:
  void add_product(bool as_dots, Lines left, MutableLines out);

  const Index columns_, most_rows_;
  const bool by_rows_;
  Index rows_ = 0, length_ = 0;
  AnyLines lines_;
  std::optional<Panel> scratch_, weighted_;
};

}  // namespace vorofit
