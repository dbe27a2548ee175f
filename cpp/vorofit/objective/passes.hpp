// The passes over local rows that answer each kind of Request.
#pragma once

#include "vorofit/objective/local_source.hpp"

namespace vorofit {

Sums sum_products(const Data& data, const Request& request);
Sums sum_survey(const Data& data, const Request& request);
Sums sum_ranges(const Data& data);
Sums sum_leja_points(const Data& data, const Request& request);
Sums sum_grams(const Data& data, const Request& request, std::atomic<Index>& rows_read);
Sums sum_precise_gradient(const Data& data, const Request& request);

// Every other pass starts from the end, where the one before left rows in cache.
inline thread_local bool is_backwards = false;

// Adds up sum_part(range of positions in `rows`) over stripes, in their order.
template <class SumPart>
Sums sum_stripes(Index rows, Index block_rows, Index stripes, Sum sum, const SumPart& sum_part) {
  stripes = std::min(stripes, divide_up(rows, block_rows));
  if (stripes <= 1) return sum_part(Range{0, rows});
  std::vector<Sums> parts(stripes);
  is_backwards = stripes > 4 && !is_backwards;
  parallel_for(stripes, [&, last = is_backwards ? stripes - 1 : 0](Index task) {
    const Index stripe = std::abs(last - task);
    parts[stripe] = sum_part(split(rows, stripe, stripes, block_rows));
  });
  for (Index stripe = 1; stripe < stripes; ++stripe) parts[0].add(parts[stripe], sum);
  return std::move(parts[0]);
}

// The weights and targets of a block of rows.
class Responses {
 public:
  Responses(const Data& data, Index positive_class, Index lines, Index most_rows);
  void load(Selection rows);

  // Multiplies the weights of the rows just loaded.
  void boost(const double* factors, Index rows);

  const double* weights() const { return panel_[0]; }
  Lines targets() const { return panel_.slice(1, panel_.count - 1); }

 private:
  const Data& data_;
  const Index positive_class_;
  Panel panel_;
  Index unit_weights_ = 0;  // how many weights are known to be 1 still, with zeros after them
};

// What one thread needs to take a block of rows from X to scores, losses and the gradient.
class BlockPass {
 public:
  // `coefficients` is request.theta as `Arrangement` lays it out.
  BlockPass(const Data& data, const Request& request, Lines coefficients, Index most_rows, Use use);

  void load(Selection rows);
  // out = [X 1] theta
  void multiply(const Table& theta, Lines arranged, MutableLines out);
  void compute_scores() { multiply(request_.theta, coefficients_, lines.scores); }
  void apply_loss();
  // arranged += [X 1]' lines
  void add_transposed_product(Lines lines, Table& arranged);
  void add_to_gradient();
  // The losses and gradient of the blocks so far.
  Sums finish();

  const Arrangement arrangement;
  const std::unique_ptr<Block> block;
  Responses responses;
  LossLines lines;

 private:
  const Shape& shape_;
  const Request& request_;
  const Lines coefficients_;
  Panel panel_, totals_;
  Table gradient_;
};

// At most `count` of the rows, evenly spread.
inline Indices spread_rows(Selection rows, Index count) {
  Indices few(std::min(rows.count, count));
  for (Index at = 0; at < size_of(few); ++at) few[at] = rows[rows.count * at / size_of(few)];
  return few;
}

inline Index most_block_rows(const Data& data, Index classes, Use use) {
  return std::min(data.matrix->block_rows(classes, use),
                  round_up(data.rows.count + (data.rows.count == 0), kLanes));
}

}  // namespace vorofit
