#include "vorofit/solvers/least_squares/narrow.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/inference/covariance.hpp"
#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/precise_gradient.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/eigenvalue.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"

namespace vorofit {

namespace {

constexpr double kAlwaysRefinedNumbers = 5e3;
constexpr double kUnrefinedError =
    1e-11;                             // of a coefficient: a second pass has to buy more than this
constexpr double kLeastError = 1e-27;  // of the whole, for a coefficient that is 0
constexpr int kMostRefinements = 12;
constexpr double kRidgeNoiseMargin = 1e5;
constexpr double kGramRounding = 32 * kEpsilon;
// The shortest coefficients in the user's units may have terms this many times larger than the fit.
constexpr double kMostCancellation = 1e3;

class NarrowSolver {
 public:
  NarrowSolver(const Source& source, const LeastSquaresObjective& objective,
               const LeastSquaresOptions& options, const Basis& chosen, double noise_margin = 1)
      : source_(source),
        objective_(objective),
        options_(options),
        basis_(chosen.basis),
        centres_(chosen.target_centres),
        problem_(objective.on(source.transformed(basis_))),
        last_(problem_.shape().columns),
        size_(problem_.penalty.rows()),
        expansion_(source.shape().columns, basis_),
        theta_(Table::Zero(last_ + 1, objective.targets)) {
    theta_.high.row(last_) = centres_;
    first_ = problem_.source.sum(Gram{{Loss::squared, theta_.high}, {}, true});
    Table& gram = first_.grams;
    if (!first_.loss.gradient.allFinite()) throw NotFinite();
    total_weight_ = gram(last_, last_);
    if (total_weight_ == 0) throw std::invalid_argument("every row has zero weight");
    noises_ =
        noise_margin *
        term_noises(chosen, objective, gram.diagonal().cwiseSqrt(), total_weight_).head(size_);
    if (objective.ridge > 0)
      gram +=
          expansion_
              .ridge_gradient(objective.ridge, PreciseTable(Table::Identity(last_ + 1, last_ + 1)))
              .high;
    gram.conservativeResize(size_, size_);
    norms_ = gram.diagonal().cwiseSqrt();
    factor_ = Cholesky::resolved(
        gram, [this](const Table& directions) { return multiply(directions); }, noises_);
  }

  Index rank() const { return size_ - size_of(factor_->held()) - objective_.has_intercept; }

  LeastSquaresFit run() {
    const Table null = null_space();
    LeastSquaresFit fit{{}, rank(), basis_};
    theta_.add(solve(first_.loss.gradient));
    refine();
    // That step also carries the null space's rounding into the fit.
    if (!options_.descent && shorten(null)) refine();
    const ResidualCheck check = checked();
    fit.gap = check.gap();
    fit.has_converged = check.is_acceptable();
    if (options_.descent) {
      descend_instead(fit);
      shorten(null);
    } else if (options_.with_errors && null.cols() == 0) {
      // One more product makes the root exact to the rounding of the terms.
      const Table root = factor_->inverse_root();
      fit.unit_errors = standard_errors(
          expansion_, padded(multiply_tables(
                          root, Cholesky::of_independent(multiply(root).inner).inverse_root())));
      fit.residual_squares = 2 * precise_sums().losses;
    }
    fit.coefficients = expansion_.to_user(theta_).high;
    fit.basis_coefficients = std::move(theta_.high);
    return fit;
  }

 private:
  // With a row for the constant, even if there is none.
  Table padded(Table table) const {
    table.conservativeResizeLike(Table::Zero(last_ + 1, table.cols()));
    return table;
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
    HessianProduct::Result sums = problem_.source.sum(gram_product(steps.high, true));
    if (objective_.ridge > 0) {
      const Table penalised = expansion_.penalised(steps).high;
      sums.products += expansion_.ridge_gradient(objective_.ridge, steps).high;
      sums.inner += objective_.ridge * inner_products(penalised, penalised);
    }
    return {sums.products.topRows(size_), std::move(sums.inner)};
  }

  // With the ridge.
  PreciseGradient::Result precise_sums() const {
    PreciseGradient::Result sums = source_.sum(PreciseGradient{theta_, basis_});
    if (objective_.ridge > 0) {
      sums.gradient.add(expansion_.ridge_gradient(objective_.ridge, theta_));
      sums.losses +=
          objective_.ridge / 2 * expansion_.penalised(theta_).high.colwise().squaredNorm();
    }
    return sums;
  }

  // An entry that noise could have made is 0, so that a dependence among large columns does not
  // seem to involve small ones.
  Table null_space() const {
    constexpr double kMostDisturbance = 100;
    Table null = factor_->null_space();
    if (null.cols() == 0) return null;
    const Vector reach = factor_->inverse_root().rowwise().norm();
    for (Index j = 0; j < null.cols(); ++j) {
      const double noise = noises_.dot(null.col(j).cwiseAbs());
      const Vector cleaned =
          (null.col(j).array().abs() > noise * reach.array()).select(null.col(j), 0);
      if ((cleaned - null.col(j)).cwiseAbs().dot(norms_) <= kMostDisturbance * noise)
        null.col(j) = cleaned;
    }
    return padded(std::move(null));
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

  // Iterative refinement, while the error that the last correction may have left shows in any of
  // the user's coefficients.
  void refine() {
    const Vector spread =
        expansion_.spread(padded((norms_.array() > 0).select(norms_.cwiseInverse(), 0)))
            .head(size_);
    const Vector whole = magnitudes();
    const double contraction = std::min(4 * kEpsilon * factor_->amplification(), 0.1);
    const bool is_small = static_cast<double>(source_.shape().rows) * static_cast<double>(last_) <
                          kAlwaysRefinedNumbers;
    double tolerance = is_small || options_.with_errors ? kEpsilon : kUnrefinedError;
    Vector sizes = whole;
    for (int round = 0; round < kMostRefinements; ++round, tolerance = kEpsilon) {
      const Table coefficients = expansion_.to_user(theta_).high.cwiseAbs();
      bool is_settled = true;
      for (Index k = 0; k < objective_.targets; ++k) {
        const double error = contraction * sizes[k];
        is_settled &=
            error < kLeastError * whole[k] ||
            (error * spread.array() <= tolerance * coefficients.col(k).head(size_).array()).all();
      }
      if (is_settled) return;
      latest_ = precise_sums();
      if (!latest_.gradient.high.allFinite()) return;
      const Table correction = solve(latest_.gradient.high);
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
                              doubt * sizes[k] + kEpsilon * terms[k]};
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
      Table moved = theta_.high.topRows(size_), gradient = first_.loss.gradient.topRows(size_);
      if (objective_.has_intercept)
        moved.row(last_) += theta_.low.row(last_) - centres_.transpose();
      const Vector costs =
          (first_.loss.losses + gradient.cwiseProduct(moved).colwise().sum().transpose() / 2)
              .cwiseMax(0);
      for (Index k = 0; k < moved.cols(); ++k)
        gradient.col(k) += first_.grams.selfadjointView<Eigen::Upper>() * moved.col(k);
      check = check_of(gradient, costs, kGramRounding);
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

  // With the minimum known, the cost is its cost plus e'A e / 2 for the distance e from it: no pass
  // over the data, and no cancellation. The intercept stays at its best for the other coefficients.
  void descend_instead(LeastSquaresFit& fit) {
    const Table best = theta_.high.topRows(last_);
    const Table& gram = first_.grams;
    const Vector means = objective_.has_intercept
                             ? Vector(gram.col(last_).head(last_) / total_weight_)
                             : Vector::Zero(last_);
    Table hessian = gram.topLeftCorner(last_, last_).selfadjointView<Eigen::Upper>();
    hessian = hessian / total_weight_ - means * means.transpose();
    const Vector rates =
        (hessian.diagonal().array() > 1e-13 * gram.diagonal().head(last_).array() / total_weight_)
            .select(hessian.diagonal().cwiseInverse(), 0);
    const double minimum = precise_sums().losses.sum() / total_weight_;
    const auto evaluate = [&](Table theta, Order) {
      const Table distance = theta - best, gradient = multiply_tables(hessian, distance);
      const double value = minimum + std::abs(distance.cwiseProduct(gradient).sum()) / 2;
      return Point{std::move(theta), value, value, gradient};
    };
    const Vector roots = rates.cwiseSqrt();
    const double bound = largest_eigenvalue(last_, [&](const Vector& vector) -> Vector {
      return roots.cwiseProduct(hessian * roots.cwiseProduct(vector));
    });
    Table theta = Table::Zero(last_, objective_.targets);
    descend_to_minimum(
        options_, minimum, evaluate(theta, Order::value).value,
        [&](DescentOptions descent) {
          if (std::isnan(descent.step)) descent.step = safe_step(bound);
          const auto step_cycles =
              static_cast<double>(300 + hessian.size() * objective_.targets / 4);
          DescentReport run =
              descend(evaluate, step_cycles, rates, Vector::Zero(last_), descent, theta);
          run.judge([&] { return bound; });
          return run;
        },
        fit);
    Table change(last_ + 1, objective_.targets);
    change << theta - best, -means.transpose().lazyProduct(theta - best);
    theta_.add(change);
  }

  const Source& source_;
  const LeastSquaresObjective& objective_;
  const LeastSquaresOptions& options_;
  const Transform& basis_;
  const Vector& centres_;  // of the targets
  const Problem problem_;
  const Index last_, size_;  // the constant's row, and the unknowns
  const Expansion expansion_;
  PreciseTable theta_;
  Gram::Result first_;  // at the target centres
  double total_weight_;
  Vector norms_, noises_;
  std::optional<Cholesky> factor_;
  PreciseGradient::Result latest_;  // of the refinements
};

}  // namespace

LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options) {
  note(Route::narrow_least_squares);
  const Basis chosen = choose_basis(source, objective);
  LeastSquaresFit fit = NarrowSolver(source, objective, options, chosen).run();
  if (objective.ridge == 0 || options.descent || fit.gap <= ResidualCheck::kExactGap) return fit;

  // A ridge hardly above the noise lets a fit follow the rounding in dependent columns, with terms
  // that cancel. Such directions go, provided that the columns alone have no more than remain.
  NarrowSolver coarser(source, objective, options, chosen, kRidgeNoiseMargin);
  LeastSquaresObjective plain = objective;
  plain.ridge = 0;
  if (coarser.rank() == fit.rank ||
      coarser.rank() < NarrowSolver(source, plain, options, chosen).rank())
    return fit;
  return coarser.run();
}

}  // namespace vorofit
