#pragma once

#include <deque>

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

// Rows times the root F of a covariance F F'. F has a block of rows F_k, shaped like a column of
// theta, for each contrast: one, or for softmax one for each class after the first.
class RootProducts {
 public:
  RootProducts(const Shape& shape, const Eigen::Ref<const Table>& root)
      : contrasts(root.rows() / (shape.columns + 1)),
        columns_(root.cols()),
        batch_(std::min(columns_, divide_up(kLines, contrasts))) {
    for (Index first = 0; first < columns_; first += batch_) {
      const Index count = std::min(batch_, columns_ - first);
      tables_.push_back(root.middleCols(first, count));
      tables_.back().resize(shape.columns + 1, count * contrasts);
      batches_.emplace_back(shape, tables_.back());
      if (first > 0) poll_interrupt();
    }
  }

  // Of the scratch that the next two take.
  Index lines() const { return batch_ * contrasts; }
  double cycles_per_row(const Shape& shape) const {
    return shape.product_cycles_per_row(lines()) * static_cast<double>(size_of(batches_));
  }

  // visit(j, z) for each column j of F, where z has a line x'F_kj for each contrast k.
  template <class Visit>
  void for_each(BlockPass& pass, MutableLines scratch, const Visit& visit) const {
    Index j = 0;
    for (const Coefficients& batch : batches_) {
      const MutableLines products = scratch.slice(0, batch.theta.cols());
      pass.multiply(batch, products);
      for (Index line = 0; line < products.count; line += contrasts)
        visit(j++, Lines(products.slice(line, contrasts)));
      if (j > kLines) poll_interrupt();
    }
  }

  // Line k * contrasts + l becomes x'F_k F_l'x: the covariance of the row's scores.
  void write_forms(BlockPass& pass, MutableLines scratch, MutableLines forms) const {
    const Index length = pass.lines.length;
    for (Index line = 0; line < forms.count; ++line) fill(forms[line], length, 0);
    for_each(pass, scratch, [&](Index, Lines z) {
      for (Index k = 0; k < contrasts; ++k) {
        for (Index l = 0; l < contrasts; ++l)
          add_products(z[k], z[l], length, forms[k * contrasts + l]);
      }
    });
  }

  const Index contrasts;

 private:
  static constexpr Index kLines = 48;
  const Index columns_, batch_;
  std::deque<Table> tables_;
  std::deque<Coefficients> batches_;
};

}  // namespace vorofit
