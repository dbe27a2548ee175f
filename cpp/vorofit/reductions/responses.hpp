#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The weights and targets of a block of rows.
class Responses {
 public:
  Responses(const Rows& rows, Labels labels, Index lines, Index most_rows);
  // With `boosts`, one a row, the weights are multiplied by them.
  void load(Selection block, const double* boosts = nullptr);

  const double* weights() const { return panel_[0]; }
  Lines targets() const { return panel_.slice(1, panel_.count - 1); }

 private:
  void relabel(Index count);

  const Rows& rows_;
  const Labels labels_;
  Panel panel_;
  Index unit_weights_ = 0;  // how many weights are known to be 1 still, with zeros after them
};

// Every other pass starts from the end, where the one before left rows in cache.
inline thread_local bool is_backwards = false;

// Merges sum_part(range of positions among `rows`) over stripes, in their order.
template <class SumPart>
auto sum_stripes(const Rows& rows, Index block_rows, Index stripes, const SumPart& sum_part) {
  rows.count_pass();
  stripes = std::min(stripes, divide_up(rows.count(), block_rows));
  if (stripes <= 1) return sum_part(Range{0, rows.count()});
  std::vector<decltype(sum_part(Range{}))> parts(stripes);
  is_backwards = stripes > 4 && !is_backwards;
  parallel_for(stripes, [&, last = is_backwards ? stripes - 1 : 0](Index task) {
    const Index stripe = std::abs(last - task);
    parts[stripe] = sum_part(split(rows.count(), stripe, stripes, block_rows));
  });
  for (Index stripe = 1; stripe < stripes; ++stripe) parts[0].merge(parts[stripe]);
  return std::move(parts[0]);
}

}  // namespace vorofit
