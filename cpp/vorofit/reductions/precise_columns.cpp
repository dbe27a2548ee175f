#include "vorofit/reductions/precise_columns.hpp"

namespace vorofit {

PreciseColumns::PreciseColumns(const ColumnList& columns, Index lines, Index most_rows)
    : list(columns),
      lines_(lines),
      values_(size_of(columns.columns) + 1, most_rows),
      scores_(lines),
      gradient_(values_.count * lines) {
  fill(values_[values_.count - 1], most_rows, 1);
}

void PreciseColumns::add_scores(const Block& block, const Table& theta, bool is_softmax,
                                MutableLines scores, Index length) {
  block.copy_columns(list, values_);
  for (Index at = 0; at < length; at += kLanes) {
    Lanes largest = broadcast(-kInfinity);
    for (Index k = 0; k < lines_; ++k) {
      PreciseLanes total = exact_sum(load(scores[k] + at), broadcast(theta(theta.rows() - 1, k)));
      for (Index j = 0; j + 1 < values_.count; ++j)
        total = total + exact_product(load(values_[j] + at), broadcast(theta(list.columns[j], k)));
      scores_[k] = total;
      largest = max(total.high, largest);
    }
    for (Index k = 0; k < lines_; ++k)
      store(scores[k] + at, (scores_[k].high - (is_softmax ? largest : Lanes{})) + scores_[k].low);
  }
}

void PreciseColumns::add_gradient(Lines residuals, Index length) {
  for (Index k = 0; k < lines_; ++k) {
    for (Index j = 0; j < values_.count; ++j) {
      PreciseLanes total = gradient_[j + k * values_.count];
      for (Index at = 0; at < length; at += kLanes)
        total = total + exact_product(load(values_[j] + at), load(residuals[k] + at));
      gradient_[j + k * values_.count] = total;
    }
  }
}

PreciseTable PreciseColumns::gradient() const {
  PreciseTable result(Table::Zero(values_.count, lines_));
  for (Index at = 0; at < size_of(gradient_); ++at)
    result.add(at % values_.count, at / values_.count, sum(gradient_[at]));
  return result;
}

}  // namespace vorofit
