#pragma once

#include <optional>

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The weights and targets of a block of rows.
class Responses {
 public:
  Responses(const Rows& rows, Labels labels, Index lines, Index most_rows);
  // With `boosts`, one a row, the weights are multiplied by them.
  void load(Selection block, const double* boosts = nullptr);

  const double* weights() const { return panel_[0]; }
  Lines targets() const { return {panel_[1], labels_.target < 0 ? panel_.stride : 0, lines_}; }

 private:
  void relabel(Index count);

  const Rows& rows_;
  const Labels labels_;
  const Index lines_;
  Panel panel_;
  Index unit_weights_ = 0;  // how many weights are known to be 1 still, with zeros after them
};

// Every other pass starts from the end, where the one before left rows in cache.
inline thread_local bool is_backwards = false;

// Merges sum_part(range of positions among `rows`) over stripes, in their order. Large results are
// summed in waves, so that there is no more than one for each thread at a time.
template <class SumPart>
auto sum_stripes(const Rows& rows, Index block_rows, Index stripes, const SumPart& sum_part,
                 Index partial_numbers = 0) {
  constexpr Index kMostHeldNumbers = 1 << 20;
  rows.count_pass();
  stripes = std::min(stripes, divide_up(rows.count(), block_rows));
  if (stripes <= 1) return sum_part(Range{0, rows.count()});
  const Index wave = stripes * partial_numbers <= kMostHeldNumbers ? stripes : thread_limit();
  std::optional<decltype(sum_part(Range{}))> total;
  is_backwards = stripes > 4 && !is_backwards;
  for (Index first = 0; first < stripes; first += wave) {
    std::vector<decltype(sum_part(Range{}))> parts(std::min(wave, stripes - first));
    parallel_for(size_of(parts), [&, last = is_backwards ? size_of(parts) - 1 : 0](Index task) {
      const Index at = std::abs(last - task);
      parts[at] = sum_part(split(rows.count(), first + at, stripes, block_rows));
    });
    for (auto& part : parts) total ? total->merge(part) : void(total = std::move(part));
  }
  return std::move(*total);
}

}  // namespace vorofit
