#include "vorofit/solvers/least_squares/normal_equations.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"

namespace vorofit {

NormalEquations::NormalEquations(const Terms& given, const LeastSquaresObjective& settled,
                                 double margin, const Indices& held)
    : terms(given),
      objective(settled),
      sums(terms.gram()),
      last(sums.grams.rows() - 1),
      size(last + objective.has_intercept),
      expansion(terms.expansion()),
      total_weight(sums.grams(last, last)),
      noise_margin(margin) {
  if (objective.ridge > 0)
    expansion.scales = objective.deviations.head(std::min(objective.deviations.size(), last));
  Table& gram = sums.grams;
  if (!sums.loss.gradient.allFinite()) throw NotFinite();
  require_weight(total_weight);
  noises =
      noise_margin * terms.noises(objective, gram.diagonal().cwiseSqrt(), total_weight).head(size);
  if (objective.ridge > 0 && terms.chosen.basis.is_by_column()) {
    gram.diagonal() +=
        expansion.ridge_gradient(objective.ridge, PreciseTable(Vector::Ones(last + 1))).high;
  } else if (objective.ridge > 0) {
    gram +=
        expansion.ridge_gradient(objective.ridge, PreciseTable(Table::Identity(last + 1, last + 1)))
            .high;
  }
  if (!objective.has_intercept) gram = evaluated(gram.topLeftCorner(size, size));
  gram(held, Eigen::indexing::all).setZero();
  gram(Eigen::indexing::all, held).setZero();
  norms = gram.diagonal().cwiseSqrt();
  factor = Cholesky::resolved(gram, multiplier(), noises);
}

Table NormalEquations::newton_step(const Table& gradient) const {
  Table step = -gradient;
  for (Index k = 0; k < step.cols(); ++k) factor->solve(step.col(k).head(size));
  step.bottomRows(last + 1 - size).setZero();
  return step;
}

Pencil NormalEquations::pencil(const Vector& factors) const {
  constexpr double kMostPlainAmplification =
      1e4;  // under this, a factor's own leverages have 11 digits
  Table root = padded(factor->amplification() < kMostPlainAmplification
                          ? factor->inverse_root()
                          : factor->exact_inverse_root(multiplier()));
  Table penalised = factors.any()
                        ? std::sqrt(objective.ridge) * expansion.penalised(PreciseTable(root)).high
                        : Table();
  return Pencil::of(terms.to_basis(std::move(root)), inner_products(penalised, penalised), factors);
}

Cholesky::Multiply NormalEquations::multiplier() const {
  return [this](const Table& directions) {
    const PreciseTable steps(padded(directions));
    HessianProduct::Result products = terms.multiply(steps.high);
    if (objective.ridge > 0) {
      const Table penalised = expansion.penalised(steps).high;
      products.products += expansion.ridge_gradient(objective.ridge, steps).high;
      products.inner += objective.ridge * inner_products(penalised, penalised);
    }
    return Cholesky::Products{products.products.topRows(size), std::move(products.inner)};
  };
}

Table NormalEquations::padded(Table table) const {
  if (table.rows() > last) return table;
  Table whole = evaluated(Table::Zero(last + 1, table.cols()));
  whole.topRows(last) = table;
  return whole;
}

}  // namespace vorofit
