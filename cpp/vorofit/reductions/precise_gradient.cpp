#include "vorofit/reductions/precise_gradient.hpp"

#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {
namespace {

// The variables of a block of rows, and the terms that need not be 0 there.
class PresentTerms {
 public:
  PresentTerms(const Matrix& matrix, const PolynomialBasis& basis, Index block_rows)
      : variables(matrix.shape.columns, block_rows),
        stored_(matrix),
        is_sparse_(matrix.shape.is_sparse),
        is_listed_(basis.size()) {
    if (is_sparse_) terms = basis.full_terms();
    for (Index t = 0; t < basis.size() && !is_sparse_; ++t) terms.push_back(t);
    for (const Index t : terms) is_listed_[t] = true;
    always_ = size_of(terms);
  }

  void load(Selection rows) {
    is_sparse_ ? load_entries(rows)
               : stored_.copy(rows, {0, stored_.columns}, variables, &prefetcher_);
    // Zeros could lie far outside the basis's interval, and overflow there.
    for (Index at = 0; at < size_of(terms) && rows.count % kLanes != 0; ++at) {
      if (const Index j = terms[at]; j < stored_.columns)
        std::fill(variables[j] + rows.count, variables[j] + rows.padded(), variables[j][0]);
    }
  }

  const Panel variables;
  Indices terms;  // each after its parent; the first terms of a basis are its variables

 private:
  void load_entries(Selection rows) {
    for (; size_of(terms) > always_; terms.pop_back()) is_listed_[terms.back()] = false;
    for (Index at = 0; at < always_ && terms[at] < stored_.columns; ++at)
      fill(variables[terms[at]], rows.count, 0);
    stored_.for_each_entry(rows, [&](Index i, Index j, double value) {
      if (!std::exchange(is_listed_[j], true)) {
        terms.push_back(j);
        fill(variables[j], rows.count, 0);
      }
      variables[j][i] = value;
    });
  }

  const StoredRows stored_;
  const bool is_sparse_;
  std::vector<char> is_listed_;
  Index always_;
  Prefetcher prefetcher_;
};

}  // namespace

PreciseGradient::Result PreciseGradient::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const PolynomialBasis polynomials(shape.columns, basis);
  const Index terms = polynomials.size(), targets = theta.high.cols(),
              block_rows = shape.is_sparse ? kLanes : 64;
  const double cycles = static_cast<double>(rows.count() * (1 + targets)) *
                        (shape.entries_per_row + static_cast<double>(terms - shape.columns + 2));
  const Index partial_numbers = 4 * theta.high.size(),
              stripes = count_stripes(cycles, partial_numbers);

  return sum_stripes(
      rows, block_rows, stripes,
      [&](Range part) {
        Responses responses(rows, {}, targets, block_rows);
        PresentTerms present(*rows.matrix, polynomials, block_rows);
        std::vector<PreciseLanes> values(terms), totals((terms + 1) * targets);
        std::vector<Lanes> squares(targets);
        const auto value_of = [&](Index t) -> PreciseLanes& { return values[t]; };
        for_each_block(rows.selection(), part, block_rows, [&](Selection own) {
          responses.load(own);
          present.load(own);
          for (Index at = 0; at < own.count; at += kLanes) {
            for (const Index t : present.terms)
              polynomials.evaluate_term<PreciseLanes>(t, present.variables, at, value_of);
            for (Index target = 0; target < targets; ++target) {
              const auto coefficient = [&](Index t) {
                return PreciseLanes{broadcast(theta.high(t, target)),
                                    broadcast(theta.low(t, target))};
              };
              PreciseLanes error =
                  coefficient(terms) + PreciseLanes{-load(responses.targets()[target] + at)};
              for (const Index t : present.terms) error = error + values[t] * coefficient(t);
              error = normalised(error);
              const PreciseLanes residual = error * PreciseLanes{load(responses.weights() + at)};
              squares[target] += residual.high * error.high;
              PreciseLanes* gradient = &totals[target * (terms + 1)];
              for (const Index t : present.terms) gradient[t] = gradient[t] + values[t] * residual;
              gradient[terms] = gradient[terms] + residual;
            }
          }
        });

        PreciseTable gradient(Table::Zero(terms + 1, targets));
        Vector losses(targets);
        for (Index target = 0; target < targets; ++target) {
          losses[target] = sum(squares[target]) / 2;
          for (Index t = 0; t <= terms; ++t) {
            gradient.add(t, target, sum(totals[target * (terms + 1) + t]));
          }
        }
        return Result{std::move(losses), std::move(gradient)};
      },
      partial_numbers);
}

}  // namespace vorofit
