#include "vorofit/solvers/least_squares/narrow.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/doubts.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"
#include "vorofit/solvers/least_squares/steep_ridge.hpp"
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
constexpr int kMostRefinements = 12, kResidualRefinements = 2;
constexpr double kGramRounding = 32 * kEpsilon;
// The shortest coefficients in the user's units may have terms this many times larger than the fit.
constexpr double kMostCancellation = 1e3;

class RowTerms final : public Terms {
 public:
  RowTerms(const Source& source, const LeastSquaresObjective& objective, bool is_precise = true)
      : Terms{choose_basis(source, objective), source.shape().rows, 0},
        source_(source),
        terms_(source.transformed(chosen.basis)),
        is_precise_(is_precise) {}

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
    if (is_precise_) return source_.sum(PreciseGradient{theta, chosen.basis});
    const LossSum::Result sums = terms_.sum(LossSum{{Loss::squared, theta.high}, true});
    return {sums.losses, PreciseTable(sums.gradient)};
  }
  bool has_distinct_rows_within(Index count) const override {
    constexpr Index kMostRepeats = 16;  // on average; beyond it the count is not worth its time
    if (!source_.is_local() || rows > kMostRepeats * count) return rows <= count;
    const StoredRows stored(*source_.rows().matrix);
    std::set<std::vector<double>> seen;
    for (Index row = 0; row < rows && size_of(seen) <= count; ++row) {
      const Vector values = stored.table({row, 1}).row(0);
      seen.emplace(values.begin(), values.end());
    }
    return size_of(seen) <= count;
  }

 private:
  const Source& source_;
  const Source terms_;
  const bool is_precise_;
};

class NarrowSolver {
 public:
  NarrowSolver(const NormalEquations& equations, const LeastSquaresOptions& options)
      : equations_(equations),
        terms_(equations.terms),
        objective_(equations.objective),
        options_(options),
        last_(equations.last),
        size_(equations.size),
        theta_(Table::Zero(last_ + 1, objective_.targets)) {
    theta_.high.row(last_) = terms_.chosen.target_centres;
  }

  LeastSquaresFit run() {
    const Table null = equations_.factor->null_space(),
                cleaned = equations_.padded(equations_.factor->cleaned(null, equations_.noises));
    LeastSquaresFit fit{{}, equations_.rank(), terms_.chosen.basis};
    theta_.add(equations_.newton_step(equations_.sums.loss.gradient));
    refine();
    // That step also carries the null space's rounding into the fit.
    if (!options_.descent && shorten(cleaned)) refine();
    const ResidualCheck check = checked();
    fit.gap = check.gap();
    fit.has_converged = check.is_acceptable();
    if (objective_.degree > 1) fit.has_converged &= !lacks_digits();
    if (objective_.ridge > 0 && null.cols() > 0)
      fit.has_converged &= is_level_along(equations_, equations_.padded(null), precise_sums());
    judge_dropped_directions(equations_, equations_.padded(null), theta_, forgone_, fit);
    if (options_.descent) {
      descend_instead(fit);
      shorten(cleaned);
    }
    fit.total_weight = equations_.total_weight;
    fit.spreads = (2 * equations_.sums.loss.losses / fit.total_weight).cwiseSqrt();
    fit.noise_margin = equations_.noise_margin;
    if (options_.with_doubts) fit.doubts = doubts_of(equations_, equations_.padded(null));
    fit.coefficients = equations_.expansion.to_user(theta_).high;
    fit.basis_coefficients = terms_.to_basis(std::move(theta_.high));
    return fit;
  }

  Information information(const Source& source) {
    Information found{source,
                      terms_.chosen.basis,
                      {Loss::squared, {}},
                      InverseRoot::of(*equations_.factor, equations_.multiplier(), equations_.norms,
                                      terms_.rows)};
    if (!found.inverse.dependences.empty()) return found;
    found.inverse.root = equations_.padded(std::move(found.inverse.root));
    theta_.add(equations_.newton_step(equations_.sums.loss.gradient));
    refine();
    checked();
    found.losses = costs_by_gram();
    const double doubt = kGramRounding * equations_.factor->amplification();
    if (!(doubt * equations_.sums.loss.losses.array() < kUnrefinedError * found.losses.array())
             .all())
      found.losses = precise_sums().losses;
    found.optimum = equations_.expansion.to_user(theta_).high;
    found.predictor.theta = theta_.high;
    return found;
  }

 private:
  Vector scaled_sizes(const Table& table) const {
    return (equations_.norms.asDiagonal() * table.topRows(size_)).colwise().norm();
  }

  // With the ridge.
  PreciseGradient::Result precise_sums() const {
    PreciseGradient::Result sums = terms_.gradient(theta_);
    if (objective_.ridge > 0) {
      sums.gradient.add(equations_.expansion.ridge_gradient(objective_.ridge, theta_));
      sums.losses += objective_.ridge / 2 *
                     equations_.expansion.penalised(theta_).high.colwise().squaredNorm();
    }
    return sums;
  }

  // Moves along the null space to the shortest coefficients in the user's units, unless their terms
  // would cancel so much that the cost suffers. Returns whether it moved.
  bool shorten(const Table& null) {
    if (null.cols() == 0) return false;
    Table step =
        -multiply_tables(null, project(equations_.expansion.penalised(PreciseTable(null)).high,
                                       equations_.expansion.penalised(theta_).high));
    const Vector sizes = scaled_sizes(step), limits = kMostCancellation * magnitudes();
    const Vector gains =
        equations_.expansion.penalised(PreciseTable(step)).high.colwise().squaredNorm();
    for (Index k = 0; k < step.cols(); ++k) {
      // The ridge may save more than the noise costs. A polynomial need not pay even that.
      const double noise = equations_.noises.dot(step.col(k).head(size_).cwiseAbs());
      const bool pays = objective_.degree == 1 && objective_.ridge * gains[k] > square(noise);
      if (options_.shortens && (sizes[k] <= limits[k] || pays)) continue;
      forgone_[k] = gains[k];
      step.col(k).setZero();
    }
    theta_.add(step);
    if (step.any()) latest_ = {};
    return step.any();
  }

  // The terms were made with too few, or refinement stalled, which a digest is too rough to show.
  bool lacks_digits() const {
    return last_ > terms_.chosen.sure_terms || thresholds.doubts_float64 ||
           (terms_.rows > 0 && has_stalled_);
  }

  Vector magnitudes() const {
    return scaled_sizes(theta_.high) + (2 * equations_.sums.loss.losses).cwiseSqrt();
  }

  Table from_centres() const {
    Table moved = theta_.high.topRows(size_);
    if (objective_.has_intercept)
      moved.row(last_) += theta_.low.row(last_) - terms_.chosen.target_centres.transpose();
    return moved;
  }

  // At the minimum. A small one is lost in the rounding.
  Vector costs_by_gram() const {
    const Table drops = equations_.sums.loss.gradient.topRows(size_).cwiseProduct(from_centres());
    return (equations_.sums.loss.losses + drops.colwise().sum().transpose() / 2).cwiseMax(0);
  }

  // Iterative refinement, while the error that the last correction may have left shows in any of
  // the user's coefficients.
  void refine() {
    for (int round = 0; round < kResidualRefinements && options_.is_for_residuals; ++round)
      theta_.add(equations_.newton_step(precise_sums().gradient.high));
    if (options_.is_for_residuals) return;
    const Vector spread =
        equations_.expansion
            .spread(equations_.padded(
                (equations_.norms.array() > 0).select(equations_.norms.cwiseInverse(), 0)))
            .head(size_);
    const Vector whole = magnitudes();
    const double contraction = std::min(4 * kEpsilon * equations_.factor->amplification(), 0.1);
    const bool is_small =
        static_cast<double>(terms_.rows) * static_cast<double>(last_) < kAlwaysRefinedNumbers;
    const double least_error = is_small ? kLeastSmallError : kLeastError;
    double tolerance = is_small ? kEpsilon : kUnrefinedError;
    const Vector harmless =
        (tolerance > kEpsilon ? kUnrefinedShare : 0) *
        (2 * costs_by_gram() / static_cast<double>(terms_.rows + 1)).cwiseSqrt();
    Vector sizes = whole;
    for (int round = 0; round < kMostRefinements; ++round, tolerance = kEpsilon) {
      const Table coefficients = equations_.expansion.to_user(theta_).high.cwiseAbs();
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
      const Table correction = equations_.newton_step(latest_.gradient.high);
      unsettled_ =
          latest_.gradient.high.cwiseProduct(correction).colwise().sum().cwiseAbs().cwiseSqrt();
      const Vector before = std::exchange(sizes, scaled_sizes(correction));
      if (round > 1 && !(sizes.array() < before.array() / 2).any()) {
        has_stalled_ = (sizes.array() > kUnrefinedShare * whole.array()).any();
        return;
      }
      theta_.add(correction);
    }
  }

  // `doubt` is the share of the fit's size by which the gradient may be wrong.
  ResidualCheck check_of(const Table& gradient, const Vector& costs, double doubt) const {
    const Vector sizes = magnitudes();
    // The constant's own size is rounding that y brought with it.
    const Vector terms =
        (equations_.norms.head(last_).asDiagonal() * theta_.high.topRows(last_)).colwise().norm();
    ResidualCheck check;
    for (Index k = 0; k < objective_.targets; ++k) {
      const Residual residual{gradient.col(k).head(size_), costs[k],
                              doubt * sizes[k] + kEpsilon * terms[k] + unsettled_[k] +
                                  terms_.error * std::sqrt(2 * costs[k])};
      check.add(residual, equations_.norms, equations_.noises, equations_.sums.loss.losses[k]);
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
      Table gradient = equations_.sums.loss.gradient.topRows(size_);
      for (Index k = 0; k < moved.cols(); ++k)
        gradient.col(k) += equations_.sums.grams.selfadjointView<Eigen::Upper>() * moved.col(k);
      check = check_of(gradient, costs_by_gram(), kGramRounding);
    }
    for (double before = kInfinity; !check.is_exact();) {
      const PreciseGradient::Result sums = precise_sums();
      check = check_of(sums.gradient.high, sums.losses, 0);
      if (check.is_exact() || !(check.gap() < before / 2)) break;
      before = check.gap();
      theta_.add(equations_.newton_step(sums.gradient.high));
    }
    return check;
  }

  // Takes no pass over the data.
  void descend_instead(LeastSquaresFit& fit) {
    const Table& gram = equations_.sums.grams;
    const Vector means = objective_.has_intercept
                             ? Vector(gram.col(last_).head(last_) / equations_.total_weight)
                             : Vector::Zero(last_);
    Table hessian = gram.topLeftCorner(last_, last_).selfadjointView<Eigen::Upper>();
    hessian = hessian / equations_.total_weight - means * means.transpose();
    const Vector rates = (hessian.diagonal().array() >
                          1e-13 * gram.diagonal().head(last_).array() / equations_.total_weight)
                             .select(hessian.diagonal().cwiseInverse(), 0);
    const KnownQuadratic cost{
        [&](const Table& distance) { return multiply_tables(hessian, distance); },
        static_cast<double>(hessian.size() * objective_.targets) / 4, theta_.high.topRows(last_),
        precise_sums().losses.sum() / equations_.total_weight};
    const Table distance = descend_quadratic(cost, rates, options_, fit);
    Table change(last_ + 1, objective_.targets);
    change << distance, -means.transpose().lazyProduct(distance);
    theta_.add(change);
  }

  const NormalEquations& equations_;
  const Terms& terms_;
  const LeastSquaresObjective& objective_;
  const LeastSquaresOptions& options_;
  const Index last_, size_;  // as in the equations
  PreciseTable theta_;
  // How far the last correction moves the fitted values, if refinement gave up. One column at a
  // time does not show that where the columns are very alike.
  Vector unsettled_ = Vector::Zero(objective_.targets);
  Vector forgone_ = Vector::Zero(objective_.targets);  // of the squared norm, by not shortening
  bool has_stalled_ = false;                           // and well short of the last digits
  PreciseGradient::Result latest_;                     // of the refinements
};

// `terms` span the same as `plain_terms`, which show the rank of the data alone.
LeastSquaresFit fit_ridge(const Terms& terms, const Terms& plain_terms,
                          const LeastSquaresObjective& objective,
                          const LeastSquaresOptions& options) {
  const NormalEquations equations(terms, objective);
  LeastSquaresFit fit = NarrowSolver(equations, options).run();
  // Whether the terms that remain, without the ridge, span less than all terms do.
  const auto loses_data = [&](const NormalEquations& own) {
    const LeastSquaresObjective plain = objective.with(objective.degree, 0);
    return NormalEquations(terms, plain, 1, own.factor->held()).rank() <
           NormalEquations(plain_terms, plain).rank();
  };
  // Far from the origin, a ridge on high powers can be so steep that it hides a direction of the
  // data.
  if (objective.degree > 1 && !equations.factor->held().empty() && loses_data(equations)) {
    fit.doubt_its_rank();
    return fit;
  }
  if (fit.is_exact()) return fit;

  // A ridge hardly above the noise lets a fit follow the rounding in dependent columns, with terms
  // that cancel. Such directions go.
  const NormalEquations coarser(terms, objective, kRidgeNoiseMargin);
  if (coarser.rank() == fit.rank || loses_data(coarser)) return fit;
  LeastSquaresFit other = NarrowSolver(coarser, options).run();
  return std::move(other.has_converged ? other : fit);
}

}  // namespace

LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options) {
  return fit_narrow(RowTerms(source, objective, !options.is_for_residuals), objective, options);
}

Information least_squares_information(const Source& source,
                                      const LeastSquaresObjective& objective) {
  const RowTerms terms(source, objective);
  return NarrowSolver(NormalEquations(terms, objective), {}).information(terms.source());
}

LeastSquaresFit fit_narrow(const Terms& terms, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options) {
  note(Route::narrow_least_squares);
  if (objective.ridge == 0 || options.descent)
    return NarrowSolver(NormalEquations(terms, objective), options).run();
  LeastSquaresFit fit = fit_ridge(terms, terms, objective, options);
  if (objective.degree == 1 || (fit.is_exact() && fit.rank + 1 == fit.coefficients.rows()))
    return fit;
  const std::unique_ptr<Terms> combined = terms_for_steep_ridge(terms, objective);
  if (!combined) return fit;
  // A long move along a null direction would cancel once the terms are separated again.
  LeastSquaresOptions in_place = options;
  in_place.shortens = false;
  LeastSquaresFit other = fit_ridge(*combined, terms, objective, in_place);
  other.has_steep_ridge = true;
  // A ridge leaves no direction free, so one that is dropped may hide some of its cost.
  const bool is_better =
      fit.is_exact() ? other.is_exact() && other.rank > fit.rank : other.gap <= fit.gap;
  return std::move(is_better ? other : fit);
}

}  // namespace vorofit
