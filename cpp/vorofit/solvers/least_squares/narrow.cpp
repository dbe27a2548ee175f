#include "vorofit/solvers/least_squares/narrow.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"
#include "vorofit/solvers/least_squares/watched.hpp"

namespace vorofit {

namespace {

constexpr double kAlwaysRefinedNumbers = 5e3;
constexpr double kUnrefinedError =
    1e-11;  // of a coefficient: a second pass has to buy more than this
constexpr double kUnrefinedShare = 1e-8;  // or than this, of a standard error
// Of the whole, for a coefficient that is 0 or nearly so; where passes cost nothing, all that
// double-double arithmetic holds.
constexpr double kLeastError = 1e-27, kLeastSmallError = 1e-31;
constexpr int kMostRefinements = 12;
constexpr double kRidgeNoiseMargin = 1e5;
constexpr double kMostPlainAmplification =
    1e4;  // under this, a factor's own leverages have 11 digits
constexpr double kDoubtOfNull = 1e-9;
constexpr double kGramRounding = 32 * kEpsilon;
// The shortest coefficients in the user's units may have terms this many times larger than the fit.
constexpr double kMostCancellation = 1e3;

class RowTerms final : public Terms {
 public:
  RowTerms(const Source& source, const LeastSquaresObjective& objective)
      : Terms{choose_basis(source, objective), source.shape().rows, 0},
        source_(source),
        terms_(source.transformed(chosen.basis)) {}

  const Source& source() const { return terms_; }

  Gram::Result gram() const override {
    Table theta = Table::Zero(terms_.shape().columns + 1, chosen.target_centres.size());
    theta.bottomRows(1) = chosen.target_centres.transpose();
    return terms_.sum(Gram{{Loss::squared, std::move(theta)}, {}, true});
  }
  HessianProduct::Result multiply(const Table& directions) const override {
    return terms_.sum(gram_product(directions, true));
  }
  PreciseGradient::Result gradient(const PreciseTable& theta) const override {
    return source_.sum(PreciseGradient{theta, chosen.basis});
  }

 private:
  const Source& source_;
  const Source terms_;
};

class NarrowSolver {
 public:
  NarrowSolver(const Terms& terms, const LeastSquaresObjective& objective,
               const LeastSquaresOptions& options, double noise_margin = 1)
      : terms_(terms),
        objective_(objective),
        options_(options),
        basis_(terms.chosen.basis),
        centres_(terms.chosen.target_centres),
        first_(terms.gram()),
        last_(first_.grams.rows() - 1),
        size_(last_ + objective.has_intercept),
        expansion_(terms.chosen.usual_sizes.size(), basis_),
        theta_(Table::Zero(last_ + 1, objective.targets)) {
    theta_.high.row(last_) = centres_;
    if (objective.ridge > 0)
      expansion_.scales = objective.deviations.head(std::min(objective.deviations.size(), last_));
    Table& gram = first_.grams;
    if (!first_.loss.gradient.allFinite()) throw NotFinite();
    total_weight_ = gram(last_, last_);
    if (total_weight_ == 0) throw NoWeight();
    noises_ = noise_margin *
              term_noises(terms.chosen, objective, gram.diagonal().cwiseSqrt(), total_weight_)
                  .head(size_);
    if (objective.ridge > 0 && basis_.degree == 1) {
      gram.diagonal() +=
          expansion_.ridge_gradient(objective.ridge, PreciseTable(Vector::Ones(last_ + 1))).high;
    } else if (objective.ridge > 0) {
      gram +=
          expansion_
              .ridge_gradient(objective.ridge, PreciseTable(Table::Identity(last_ + 1, last_ + 1)))
              .high;
    }
    if (!objective.has_intercept) gram = evaluated(gram.topLeftCorner(size_, size_));
    norms_ = gram.diagonal().cwiseSqrt();
    factor_ = Cholesky::resolved(gram, multiplier(), noises_);
  }

  Index rank() const { return size_ - size_of(factor_->held()) - objective_.has_intercept; }

  LeastSquaresFit run() {
    const Table null = padded(factor_->cleaned_null_space(noises_));
    LeastSquaresFit fit{{}, rank(), basis_};
    theta_.add(solve(first_.loss.gradient));
    refine();
    // That step also carries the null space's rounding into the fit.
    if (!options_.descent && shorten(null)) refine();
    const ResidualCheck check = checked();
    const bool is_blind = may_hide_direction();
    fit.gap = is_blind ? kInfinity : check.gap();
    fit.has_converged = !is_blind && check.is_acceptable();
    if (options_.descent) {
      descend_instead(fit);
      shorten(null);
    }
    fit.total_weight = total_weight_;
    if (options_.with_doubts) fit.doubts = doubts();
    fit.coefficients = expansion_.to_user(theta_).high;
    fit.basis_coefficients = std::move(theta_.high);
    return fit;
  }

  // For this ridge times each of 1 + factors.
  Pencil pencil(const Vector& factors) const {
    Table root = padded(factor_->amplification() < kMostPlainAmplification
                            ? factor_->inverse_root()
                            : factor_->exact_inverse_root(multiplier()));
    Table penalised =
        factors.any() ? std::sqrt(objective_.ridge) * expansion_.penalised(PreciseTable(root)).high
                      : Table();
    return Pencil::of(std::move(root), inner_products(penalised, penalised), factors);
  }

  Information information(const Source& source) {
    Information found{source,
                      basis_,
                      {Loss::squared, {}},
                      InverseRoot::of(*factor_, multiplier(), norms_, terms_.rows)};
    if (!found.inverse.dependences.empty()) return found;
    found.inverse.root = padded(std::move(found.inverse.root));
    theta_.add(solve(first_.loss.gradient));
    refine();
    checked();
    found.losses = costs_by_gram();
    const double doubt = kGramRounding * factor_->amplification();
    if (!(doubt * first_.loss.losses.array() < kUnrefinedError * found.losses.array()).all())
      found.losses = precise_sums().losses;
    found.optimum = expansion_.to_user(theta_).high;
    found.predictor.theta = theta_.high;
    return found;
  }

 private:
  Cholesky::Multiply multiplier() const {
    return [this](const Table& directions) { return multiply(directions); };
  }

  // For a residual of norm 1: the step that the gradient's rounding asks for, and a move along each
  // null direction, so short that only rows far outside the noise show it.
  Table doubts() const {
    Table all = factor_->null_space();
    for (Index j = 0; j < all.cols(); ++j)
      all.col(j) *= kDoubtOfNull * inverse_or_zero(noises_.dot(all.col(j).cwiseAbs()));
    all.conservativeResize(Eigen::NoChange, all.cols() + 1);
    all.rightCols(1) = 4 * kEpsilon * norms_.cwiseProduct(hashed_vector(size_));
    factor_->solve(all.col(all.cols() - 1));
    return padded(std::move(all));
  }

  // With several variables, an outlier can make the terms of the basis so large that their rounding
  // exceeds all that a dropped direction's monomials could add to usual rows.
  bool may_hide_direction() const {
    constexpr double kMostNoiseShare = 1e-3;
    if (basis_.degree == 1 || factor_->held().empty()) return false;
    const Vector& usual = terms_.chosen.usual_sizes;
    const Vector sizes =
        PolynomialBasis(usual.size(), basis_).sum_over_factors(usual.array().log()).array().exp();
    const Table null = factor_->null_space(),
                monomials = expansion_.to_user(PreciseTable(padded(null))).high.topRows(last_);
    for (Index j = 0; j < null.cols(); ++j) {
      if (noises_.dot(null.col(j).cwiseAbs()) >
          kMostNoiseShare * std::sqrt(total_weight_) * sizes.dot(monomials.col(j).cwiseAbs()))
        return true;
    }
    return false;
  }

  // With a row for the constant, even if there is none.
  Table padded(Table table) const {
    if (table.rows() > last_) return table;
    Table whole = evaluated(Table::Zero(last_ + 1, table.cols()));
    whole.topRows(last_) = table;
    return whole;
  }

  // Newton's step.
  Table solve(const Table& gradient) const {
    Table step = -gradient;
    for (Index k = 0; k < step.cols(); ++k) factor_->solve(step.col(k).head(size_));
    step.bottomRows(last_ + 1 - size_).setZero();
    return step;
  }

  Vector scaled_sizes(const Table& table) const {
    return (norms_.asDiagonal() * table.topRows(size_)).colwise().norm();
  }

  Cholesky::Products multiply(const Table& directions) const {
    const PreciseTable steps(padded(directions));
    HessianProduct::Result sums = terms_.multiply(steps.high);
    if (objective_.ridge > 0) {
      const Table penalised = expansion_.penalised(steps).high;
      sums.products += expansion_.ridge_gradient(objective_.ridge, steps).high;
      sums.inner += objective_.ridge * inner_products(penalised, penalised);
    }
    return {sums.products.topRows(size_), std::move(sums.inner)};
  }

  // With the ridge.
  PreciseGradient::Result precise_sums() const {
    PreciseGradient::Result sums = terms_.gradient(theta_);
    if (objective_.ridge > 0) {
      sums.gradient.add(expansion_.ridge_gradient(objective_.ridge, theta_));
      sums.losses +=
          objective_.ridge / 2 * expansion_.penalised(theta_).high.colwise().squaredNorm();
    }
    return sums;
  }

  // Moves along the null space to the shortest coefficients in the user's units, unless their terms
  // would cancel so much that the cost suffers. Returns whether it moved.
  bool shorten(const Table& null) {
    if (null.cols() == 0) return false;
    Table step = -multiply_tables(null, project(expansion_.penalised(PreciseTable(null)).high,
                                                expansion_.penalised(theta_).high));
    const Vector sizes = scaled_sizes(step), limits = kMostCancellation * magnitudes();
    for (Index k = 0; k < step.cols(); ++k) {
      if (!(sizes[k] <= limits[k])) step.col(k).setZero();
    }
    theta_.add(step);
    if (step.any()) latest_ = {};
    return step.any();
  }

  Vector magnitudes() const {
    return scaled_sizes(theta_.high) + (2 * first_.loss.losses).cwiseSqrt();
  }

  Table from_centres() const {
    Table moved = theta_.high.topRows(size_);
    if (objective_.has_intercept) moved.row(last_) += theta_.low.row(last_) - centres_.transpose();
    return moved;
  }

  // At the minimum. A small one is lost in the rounding.
  Vector costs_by_gram() const {
    const Table drops = first_.loss.gradient.topRows(size_).cwiseProduct(from_centres());
    return (first_.loss.losses + drops.colwise().sum().transpose() / 2).cwiseMax(0);
  }

  // Iterative refinement, while the error that the last correction may have left shows in any of
  // the user's coefficients.
  void refine() {
    const Vector spread =
        expansion_.spread(padded((norms_.array() > 0).select(norms_.cwiseInverse(), 0)))
            .head(size_);
    const Vector whole = magnitudes();
    const double contraction = std::min(4 * kEpsilon * factor_->amplification(), 0.1);
    const bool is_small =
        static_cast<double>(terms_.rows) * static_cast<double>(last_) < kAlwaysRefinedNumbers;
    const double least_error = is_small ? kLeastSmallError : kLeastError;
    double tolerance = is_small ? kEpsilon : kUnrefinedError;
    const Vector harmless =
        (tolerance > kEpsilon ? kUnrefinedShare : 0) *
        (2 * costs_by_gram() / static_cast<double>(terms_.rows + 1)).cwiseSqrt();
    Vector sizes = whole;
    for (int round = 0; round < kMostRefinements; ++round, tolerance = kEpsilon) {
      const Table coefficients = expansion_.to_user(theta_).high.cwiseAbs();
      bool is_settled = true;
      for (Index k = 0; k < objective_.targets; ++k) {
        const double error = contraction * sizes[k];
        is_settled &=
            error < std::max(least_error * whole[k], round == 0 ? harmless[k] : 0) ||
            (error * spread.array() <= tolerance * coefficients.col(k).head(size_).array()).all();
      }
      if (is_settled) return void(unsettled_.setZero());
      latest_ = precise_sums();
      if (!latest_.gradient.high.allFinite()) return;
      const Table correction = solve(latest_.gradient.high);
      unsettled_ =
          latest_.gradient.high.cwiseProduct(correction).colwise().sum().cwiseAbs().cwiseSqrt();
      const Vector before = std::exchange(sizes, scaled_sizes(correction));
      if (round > 1 && !(sizes.array() < before.array() / 2).any()) return;
      theta_.add(correction);
    }
  }

  // `doubt` is the share of the fit's size by which the gradient may be wrong.
  ResidualCheck check_of(const Table& gradient, const Vector& costs, double doubt) const {
    const Vector sizes = magnitudes();
    // The constant's own size is rounding that y brought with it.
    const Vector terms =
        (norms_.head(last_).asDiagonal() * theta_.high.topRows(last_)).colwise().norm();
    ResidualCheck check;
    for (Index k = 0; k < objective_.targets; ++k) {
      const Residual residual{gradient.col(k).head(size_), costs[k],
                              doubt * sizes[k] + kEpsilon * terms[k] + unsettled_[k] +
                                  terms_.error * std::sqrt(2 * costs[k])};
      check.add(residual, norms_, noises_, first_.loss.losses[k]);
    }
    return check;
  }

  // From the last refinement, or from the Gram matrix. Where neither shows an exact fit, it takes a
  // pass, and refines as long as that helps.
  ResidualCheck checked() {
    ResidualCheck check;
    if (latest_.losses.size() > 0) {
      check = check_of(latest_.gradient.high, latest_.losses, 0);
    } else {
      const Table moved = from_centres();
      Table gradient = first_.loss.gradient.topRows(size_);
      for (Index k = 0; k < moved.cols(); ++k)
        gradient.col(k) += first_.grams.selfadjointView<Eigen::Upper>() * moved.col(k);
      check = check_of(gradient, costs_by_gram(), kGramRounding);
    }
    for (double before = kInfinity; !check.is_exact();) {
      const PreciseGradient::Result sums = precise_sums();
      check = check_of(sums.gradient.high, sums.losses, 0);
      if (check.is_exact() || !(check.gap() < before / 2)) break;
      before = check.gap();
      theta_.add(solve(sums.gradient.high));
    }
    return check;
  }

  // Takes no pass over the data.
  void descend_instead(LeastSquaresFit& fit) {
    const Table& gram = first_.grams;
    const Vector means = objective_.has_intercept
                             ? Vector(gram.col(last_).head(last_) / total_weight_)
                             : Vector::Zero(last_);
    Table hessian = gram.topLeftCorner(last_, last_).selfadjointView<Eigen::Upper>();
    hessian = hessian / total_weight_ - means * means.transpose();
    const Vector rates =
        (hessian.diagonal().array() > 1e-13 * gram.diagonal().head(last_).array() / total_weight_)
            .select(hessian.diagonal().cwiseInverse(), 0);
    const KnownQuadratic cost{
        [&](const Table& distance) { return multiply_tables(hessian, distance); },
        static_cast<double>(hessian.size() * objective_.targets) / 4, theta_.high.topRows(last_),
        precise_sums().losses.sum() / total_weight_};
    const Table distance = descend_quadratic(cost, rates, options_, fit);
    Table change(last_ + 1, objective_.targets);
    change << distance, -means.transpose().lazyProduct(distance);
    theta_.add(change);
  }

  const Terms& terms_;
  const LeastSquaresObjective& objective_;
  const LeastSquaresOptions& options_;
  const Transform& basis_;
  const Vector& centres_;    // of the targets
  Gram::Result first_;       // at the target centres
  const Index last_, size_;  // the constant's row, and the unknowns
  Expansion expansion_;
  PreciseTable theta_;
  double total_weight_;
  Vector norms_, noises_;
  std::optional<Cholesky> factor_;
  // How far the last correction moves the fitted values, if refinement gave up. One column at a
  // time does not show that where the columns are very alike.
  Vector unsettled_ = Vector::Zero(objective_.targets);
  PreciseGradient::Result latest_;  // of the refinements
};

}  // namespace

LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options) {
  return fit_narrow(RowTerms(source, objective), objective, options);
}

Information least_squares_information(const Source& source,
                                      const LeastSquaresObjective& objective) {
  const RowTerms terms(source, objective);
  return NarrowSolver(terms, objective, {}).information(terms.source());
}

Pencil ridge_pencil(const Terms& terms, const LeastSquaresObjective& objective,
                    const Vector& factors) {
  return NarrowSolver(terms, objective, {}).pencil(factors);
}

LeastSquaresFit fit_narrow(const Terms& terms, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options) {
  note(Route::narrow_least_squares);
  LeastSquaresFit fit = NarrowSolver(terms, objective, options).run();
  if (objective.ridge == 0 || options.descent) return fit;
  LeastSquaresObjective plain = objective;
  plain.ridge = 0;
  const auto plain_rank = [&] { return NarrowSolver(terms, plain, options).rank(); };
  // Far from the origin, a ridge on high powers can be so steep that it hides a direction of the
  // data.
  if (objective.degree > 1 && fit.rank + 1 < fit.coefficients.rows() && fit.rank < plain_rank()) {
    fit.gap = kInfinity;
    fit.has_converged = false;
    return fit;
  }
  if (fit.is_exact()) return fit;

  // A ridge hardly above the noise lets a fit follow the rounding in dependent columns, with terms
  // that cancel. Such directions go, provided that the columns alone have no more than remain.
  NarrowSolver coarser(terms, objective, options, kRidgeNoiseMargin);
  if (coarser.rank() == fit.rank || coarser.rank() < plain_rank()) return fit;
  return coarser.run();
}

}  // namespace vorofit
