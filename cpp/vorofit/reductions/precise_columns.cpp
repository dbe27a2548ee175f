#include "vorofit/reductions/precise_columns.hpp"

namespace vorofit {

PreciseColumns::PreciseColumns(const ColumnList& columns, Index lines, bool is_softmax,
                               Index most_rows)
    : list(columns),
      lines_(lines),
      is_softmax_(is_softmax),
      values_(size_of(columns.columns) + 1, most_rows),
      largest_classes_(1, most_rows),
      excesses_(1, most_rows),
      scores_(lines),
      gradient_(values_.count * lines) {
  fill(values_[values_.count - 1], most_rows, 1);
}

void PreciseColumns::add_scores(const Block& block, const Table& theta, MutableLines scores,
                                Index length) {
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
      store(scores[k] + at, (scores_[k].high - (is_softmax_ ? largest : Lanes{})) + scores_[k].low);
  }
}

void PreciseColumns::add_gradient(const Block& block, Lines residuals, Index length) {
  block.copy_columns(list, values_);
  // A row's residuals add up to 0 but for rounding, which these columns magnify. It is taken from
  // the largest of them, since it could dwarf a small one.
  for (Index at = 0; at < length; at += kLanes) {
    PreciseLanes total;
    Lanes largest{}, largest_class{};
    for (Index k = 0; k < lines_ && is_softmax_; ++k) {
      const Lanes residual = load(residuals[k] + at);
      total = total + PreciseLanes{residual, Lanes{}};
      largest_class = residual > largest ? broadcast(static_cast<double>(k)) : largest_class;
      largest = max(residual, largest);
    }
    store(largest_classes_[0] + at, largest_class);
    store(excesses_[0] + at, total.high + total.low);
  }
  for (Index k = 0; k < lines_; ++k) {
    for (Index j = 0; j < values_.count; ++j) {
      PreciseLanes total = gradient_[j + k * values_.count];
      for (Index at = 0; at < length; at += kLanes) {
        const Lanes x = load(values_[j] + at);
        total = total + exact_product(x, load(residuals[k] + at));
        total.low -= load(largest_classes_[0] + at) == static_cast<double>(k)
                         ? x * load(excesses_[0] + at)
                         : Lanes{};
      }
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
