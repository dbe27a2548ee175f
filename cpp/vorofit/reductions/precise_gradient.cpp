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

// The losses and the gradient at a theta, in registers.
class PreciseSums {
 public:
  explicit PreciseSums(const PreciseTable& theta)
      : theta_(theta), totals_(theta.high.size()), squares_(theta.high.cols()) {}

  VOROFIT_INLINE void add(const Indices& present, const std::vector<PreciseLanes>& values, Lines y,
                          Lanes weights) {
    const Index constant = theta_.high.rows() - 1;
    for (Index target = 0; target < size_of(squares_); ++target) {
      const auto coefficient = [&](Index t) {
        return PreciseLanes{broadcast(theta_.high(t, target)), broadcast(theta_.low(t, target))};
      };
      PreciseLanes error = coefficient(constant) + PreciseLanes{-load(y[target])};
      for (const Index t : present) error = error + values[t] * coefficient(t);
      error = normalised(error);
      const PreciseLanes residual = error * PreciseLanes{weights};
      squares_[target] += residual.high * error.high;
      PreciseLanes* gradient = &totals_[target * (constant + 1)];
      for (const Index t : present) gradient[t] = gradient[t] + values[t] * residual;
      gradient[constant] = gradient[constant] + residual;
    }
  }

  PreciseGradient::Result result() const {
    const Index width = theta_.high.rows(), targets = theta_.high.cols();
    PreciseGradient::Result found{Vector(targets), PreciseTable(Table::Zero(width, targets))};
    for (Index target = 0; target < targets; ++target) {
      found.losses[target] = sum(squares_[target]) / 2;
      for (Index t = 0; t < width; ++t)
        found.gradient.add(t, target, sum(totals_[target * width + t]));
    }
    return found;
  }

 private:
  const PreciseTable& theta_;
  std::vector<PreciseLanes> totals_;
  std::vector<Lanes> squares_;
};

struct UsualAndFar {
  PreciseGradient::Result usual, far;

  void merge(const UsualAndFar& other) {
    usual.merge(other.usual);
    far.merge(other.far);
  }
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

  // Far rows have their terms looked up. For the others it is quicker to combine the coefficients
  // and the sums than each row's products.
  const std::optional<Combination>& combination = polynomials.combination();
  const PreciseTable none,
      combined = combination ? combination->to_coefficients_of_products(theta) : none;

  auto [of_usual, of_far] = sum_stripes(
      rows, block_rows, stripes,
      [&](Range part) {
        Responses responses(rows, {}, targets, block_rows);
        PresentTerms present(*rows.matrix, polynomials, block_rows);
        std::vector<PreciseLanes> values(terms);
        const auto value_of = [&](Index t) -> PreciseLanes& { return values[t]; };
        PreciseSums usual(combination ? combined : theta), far(combination ? theta : none);
        for_each_block(rows.selection(), part, block_rows, [&](Selection own) {
          responses.load(own);
          present.load(own);
          for (Index at = 0; at < own.count; at += kLanes) {
            for (const Index t : present.terms)
              polynomials.evaluate_product<PreciseLanes>(t, present.variables, at, value_of);
            const Lanes weights = load(responses.weights() + at),
                        far_rows = combination ? combination->find_far_rows(present.variables, at)
                                               : broadcast(-1);
            const Lines y = responses.targets().from(at);
            usual.add(present.terms, values, y, far_rows < 0 ? weights : Lanes{});
            if (!combination || greatest_of(far_rows) < 0) continue;
            combination->look_up(far_rows, [&](Index t, Index lane, double value) {
              values[t].high[lane] = value;
              values[t].low[lane] = 0;
            });
            far.add(present.terms, values, y, far_rows < 0 ? Lanes{} : weights);
          }
        });
        return UsualAndFar{usual.result(), far.result()};
      },
      partial_numbers);
  if (combination) {
    of_usual.gradient = combination->to_sums_of_terms(of_usual.gradient);
    of_usual.merge(of_far);
  }
  return std::move(of_usual);
}

}  // namespace vorofit
