#pragma once

#include <optional>

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// The products of a block of doubles held by rows or by columns. Subclasses say where its lines
// come from: the user's memory, a converted copy, or a formula.
class DenseBlock : public Block {
 public:
  void add_scores(Lines coefficients, MutableLines scores) final;
  void add_gradient(Lines residuals, MutableLines gradient) final;
  void add_gram(const double* weights, Range band, MutableLines gram) final;
  void map_entries(EntryMap map) final;

  static Index column_block_rows(Index columns, Index classes, Use use);

 protected:
  DenseBlock(Index columns, Index most_rows, bool by_rows)
      : columns_(columns), most_rows_(most_rows), by_rows_(by_rows) {}

  // The block is `lines`.
  void borrow(Index rows, Lines lines);
  // The block is the scratch lines returned, which the caller fills with finite padding.
  // A Gram matrix needs this form, by columns.
  MutableLines own(Index rows);

  bool by_rows() const { return by_rows_; }

  Prefetcher prefetcher;

 private:
  Index line_length() const { return by_rows_ ? columns_ : round_up(rows_, kLanes); }

  const Index columns_, most_rows_;
  const bool by_rows_;
  Index rows_ = 0;
  Lines lines_;
  std::optional<Panel> scratch_, weighted_;
};

}  // namespace vorofit
