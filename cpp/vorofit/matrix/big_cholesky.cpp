#include "vorofit/matrix/big_cholesky.hpp"

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {

BigCholesky BigCholesky::of(Index size, Entry entry, Index length) {
  Builder builder(size, std::move(entry), length);
  for (Index row = 0; row < size; ++row) {
    builder.next_pivot();
    builder.keep();
  }
  return std::move(builder.factor);
}

// Applies L^-1 in place; the entries before `first` are done.
void BigCholesky::substitute(BigVector& vector, Index first, Accumulator& sum) const {
  for (Index row = first; row < size_of(lower); ++row) {
    vector[row] = sum.add(vector[row]).subtract(lower[row], vector).take();
    if (row % 64 == 63) poll_interrupt();
  }
}

BigVector BigCholesky::over_pivots(const BigVector& vector, Accumulator& sum) const {
  BigVector result;
  for (Index row = 0; row < size_of(lower); ++row)
    result.push_back(sum.product(vector[row], inverse_pivots[row]));
  return result;
}

BigVector BigCholesky::solved(BigVector right, Accumulator& sum) const {
  substitute(right, 0, sum);
  right = over_pivots(right, sum);
  for (Index column = size_of(lower); column-- > 0;) {
    for (Index row = column + 1; row < size_of(lower); ++row)
      sum.subtract(lower[row][column], right[row]);
    right[column] = sum.add(right[column]).take();
  }
  return right;
}

BigFloat BigCholesky::inverse_form(BigVector vector, Accumulator& sum) const {
  substitute(vector, 0, sum);
  const BigVector divided = over_pivots(vector, sum);
  return sum.add(vector, divided).take();
}

void BigCholesky::Builder::catch_up(Index row, Accumulator& sum) {
  BigVector& own = substituted_[row];
  const Index known = size_of(own);
  for (Index at = known; at < size_of(kept_); ++at) own.push_back(entry_(row, kept_[at], sum));
  factor.substitute(own, known, sum);
  poll_interrupt();
}

const BigFloat& BigCholesky::Builder::next_pivot() {
  constexpr Index kRowsAtOnce = 16;
  const Index row = next_++;
  if (row > 0 && row % kRowsAtOnce == 0) {
    parallel_for(std::min(kRowsAtOnce, size_of(substituted_) - row), [&](Index at) {
      Accumulator sum(length_);
      catch_up(row + at, sum);
    });
  }
  catch_up(row, sum_);
  const BigVector own = std::move(substituted_[row]);
  multipliers_ = factor.over_pivots(own, sum_);
  const BigFloat diagonal = entry_(row, row, sum_);
  return pivot_ = sum_.add(diagonal).subtract(own, multipliers_).take();
}

void BigCholesky::Builder::keep() {
  kept_.push_back(next_ - 1);
  factor.lower.push_back(std::move(multipliers_));
  factor.inverse_pivots.push_back(sum_.inverse(pivot_));
}

}  // namespace vorofit
