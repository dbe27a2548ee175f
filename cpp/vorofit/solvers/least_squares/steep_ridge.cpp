#include "vorofit/solvers/least_squares/steep_ridge.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

class CombinedTerms final : public Terms {
 public:
  CombinedTerms(const Terms& old, Basis basis, Vector old_norms, const Transform& combining,
                Table monomials)
      : Terms(std::move(basis), old.rows, old.error),
        old_(old),
        old_norms_(std::move(old_norms)),
        last_(monomials.cols() - 1),
        combination_(combining, last_),
        monomials_(std::move(monomials)),
        matrix_(Table::Identity(last_ + 1, last_ + 1)) {
    for (Index t = 0; t < last_; ++t) {
      for (const auto& [from, weight] : combination_.summands(t)) matrix_(from, t) = weight.high;
    }
  }

  Gram::Result gram() const override {
    PreciseTable centres(Table::Zero(last_ + 1, chosen.target_centres.size()));
    centres.high.row(last_) = chosen.target_centres;
    const PreciseGradient::Result sums = gradient(centres);
    return {old_.multiply(matrix_).inner, {sums.losses, sums.gradient.high}};
  }
  HessianProduct::Result multiply(const Table& directions) const override {
    HessianProduct::Result sums = old_.multiply(to_basis(directions));
    sums.products = inner_products(matrix_, sums.products);
    return sums;
  }
  PreciseGradient::Result gradient(const PreciseTable& theta) const override {
    const PreciseGradient::Result sums =
        old_.gradient(combination_.to_coefficients_of_products(theta));
    return {sums.losses, combination_.to_sums_of_terms(sums.gradient)};
  }
  Expansion expansion() const override { return Expansion(monomials_); }
  Vector noises(const LeastSquaresObjective& objective, const Vector&,
                double total_weight) const override {
    // A term that is 0 on all rows is mixed with others here, and so has their rounding.
    return matrix_.cwiseAbs().transpose() *
           old_.noises(objective, old_norms_, total_weight).cwiseMax(kEpsilon * old_norms_[last_]);
  }
  Table to_basis(Table theta) const override {
    return theta.cols() > 0 ? multiply_tables(matrix_, theta) : theta;
  }

 private:
  const Terms& old_;
  const Vector old_norms_;
  const Index last_;
  const Combination combination_;
  const Table monomials_;  // a column for each new term
  Table matrix_;           // likewise, of the old terms
};

}  // namespace

std::unique_ptr<Terms> terms_for_steep_ridge(const Terms& terms,
                                             const LeastSquaresObjective& objective) {
  constexpr double kFreeScale = 0x1p-700;  // so small that the intercept never gets a term
  const Vector norms = terms.gram().grams.diagonal().cwiseSqrt();
  const Index last = norms.size() - 1;
  // In these units, the ridge on a monomial weighs as much as all the data.
  Vector scales = Vector::Constant(last + 1, std::sqrt(objective.ridge) / norms[last]);
  if (objective.deviations.size() > 0)
    scales.head(last).array() *= objective.deviations.head(last).array();
  scales = scales.unaryExpr([](double scale) { return std::ldexp(1, std::ilogb(scale)); });
  scales[last] = kFreeScale;
  PreciseTable rows = terms.expansion().to_user(PreciseTable(Table::Identity(last + 1, last)));
  rows.high = scales.asDiagonal() * rows.high;
  rows.low = scales.asDiagonal() * rows.low;
  if (!rows.high.allFinite()) return nullptr;

  Transform combining;
  Eliminated found = eliminate(rows);
  Basis chosen = terms.chosen;
  chosen.sure_terms = std::min(chosen.sure_terms, found.sure_terms);
  combining.elimination = std::move(found.elimination);
  combining.elimination.rows.resize(last + 1, 0);
  if (combining.elimination.empty()) return nullptr;
  note(Route::steep_ridge);
  Table monomials = Table::Identity(last + 1, last + 1);
  monomials.leftCols(last) = scales.cwiseInverse().asDiagonal() * combining.elimination.terms;
  return std::make_unique<CombinedTerms>(terms, std::move(chosen), norms, combining,
                                         std::move(monomials));
}

}  // namespace vorofit
