#include "vorofit/solvers/least_squares/leave_one_out.hpp"

#include <numeric>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/left_out.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"
#include "vorofit/solvers/least_squares/steep_ridge.hpp"
#include "vorofit/solvers/least_squares/unit_targets.hpp"
#include "vorofit/solvers/least_squares/wide.hpp"
#include "vorofit/solvers/least_squares/wide_design.hpp"
#include "vorofit/solvers/least_squares/wide_polynomial.hpp"

namespace vorofit {
namespace {

// The ridges of one pencil are within this of its first, which costs as many digits.
constexpr double kWidestRatio = 1e6;
// Beyond these, an inverse has few digits. Powers are rounded, which costs more of them.
constexpr double kMostAmplification = 1e20, kMostMonomialAmplification = 1e12;
// Of 1 - leverage: rows below the first get no error from it, nor do those below the second where
// rounding could change it by more than is allowed below.
constexpr double kLeastFreedom = 1e-6, kUsualFreedom = 0.1;
constexpr double kLeastDiagonalShare = 1e-9;
// Of an error that unit targets give: beyond the first it is refitted if it matters, and beyond the
// second in any case.
constexpr double kMostUncertainty = 1e-5, kRoughUncertainty = 1e-2;
// Fewer ridges are quicker with a factor each, unless each would also take a product with many
// rows.
constexpr Index kLeastSharing = 4, kLeastWideSharing = 12;

// Calls visit(its first ridge, the others' ratios to that less 1) for each run that shares a
// pencil.
template <class Visit>
void for_each_run(const Vector& ridges, Index least_count, const Visit& visit) {
  for (Index first = 0, count; first < ridges.size(); first += count) {
    const double least = ridges[first];
    count = (ridges.tail(ridges.size() - first).array() <= kWidestRatio * least).count();
    if (count < least_count || least == 0) count = 1;
    visit(least,
          count == 1 ? Vector::Zero(1) : Vector(ridges.segment(first, count).array() / least - 1));
  }
}

Vector weighted_squares(const Table& residuals, const Vector& weights) {
  return Vector::NullaryExpr(residuals.cols(), [&](Index k) {
    return (weights.array() > 0)
        .select(weights.cwiseProduct(residuals.col(k).cwiseAbs2()), 0)
        .sum();
  });
}

Indices rows_with_weight(const Source& source) {
  const Vector weights = source.weights();
  Indices rows;
  for (Index row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) rows.push_back(row);
  }
  return rows;
}

// Adds those of a degree's doubtful rows that fits of unit targets resolve. Its columns start at
// `first`.
void settle_doubts(const Source& source, const LeastSquaresObjective& objective,
                   const Vector& ridges, Index first, Indices& doubtful, LeftOutErrors& errors) {
  Table residuals(size_of(doubtful), ridges.size() * objective.targets);
  Vector uncertainties = Vector::Zero(size_of(doubtful));
  LeastSquaresOptions options;
  options.is_for_residuals = true;
  for (Index position = 0; position < ridges.size(); ++position) {
    const UnitTargetErrors found = leave_out_by_unit_targets(
        source, objective.with(objective.degree, ridges[position]), doubtful,
        [&](const Source& rows, const auto& own) { return fit_narrow(rows, own, options); });
    residuals.middleCols(position * objective.targets, objective.targets) = found.residuals;
    uncertainties = uncertainties.cwiseMax(found.uncertainties.unaryExpr(
        [](double share) { return std::isnan(share) ? kInfinity : share; }));
    if (uncertainties.minCoeff() > kRoughUncertainty) return;
  }
  Vector weights =
      (uncertainties.array() <= kRoughUncertainty).select(source.weights()(doubtful), 0);
  // Where only the sums are wanted, a row that adds little to them needs fewer digits.
  const Vector allowances =
      (errors.residuals.rows() == 0) * kMostUncertainty / static_cast<double>(doubtful.size()) *
      (errors.squares.segment(first, residuals.cols()) + weighted_squares(residuals, weights));
  Indices left;
  for (Index at = 0; at < size_of(doubtful); ++at) {
    if (errors.residuals.rows() > 0)
      errors.residuals.row(doubtful[at]).segment(first, residuals.cols()) = residuals.row(at);
    const Vector doubts = uncertainties[at] * weights[at] * residuals.row(at).cwiseAbs2();
    if (uncertainties[at] <= kMostUncertainty ||
        (weights[at] > 0 && (doubts.array() < allowances.array()).all()))
      continue;
    left.push_back(doubtful[at]);
    weights[at] = 0;
  }
  errors.squares.segment(first, residuals.cols()) += weighted_squares(residuals, weights);
  doubtful = std::move(left);
}

LeftOutErrors leave_out_of_digest(const Source& source, const Digest& digest,
                                  const LeastSquaresObjective& objective, const Indices& degrees,
                                  const Vector& ridges, bool with_residuals) {
  const Index width = digest.width(), targets = objective.targets, each = ridges.size() * targets;
  LeftOut left_out{digest.chosen().basis,
                   {},
                   Table(width, size_of(degrees) * each),
                   Vector::Constant(size_of(degrees), kLeastFreedom),
                   with_residuals};
  Vector are_sure(size_of(degrees) * ridges.size());
  for (Index at = 0; at < size_of(degrees); ++at) {
    const LeastSquaresObjective own = digest.settled(objective.with(degrees[at], 0));
    const std::unique_ptr<Terms> terms = digest.terms(own);
    std::vector<char> is_steep(ridges.size());
    Vector margins(ridges.size());
    parallel_for(ridges.size(), [&](Index position) {
      const LeastSquaresFit fit = fit_narrow(*terms, own.with(own.degree, ridges[position]), {});
      left_out.thetas.middleCols(at * each + position * targets, targets) =
          digest.padded(fit.basis_coefficients);
      is_steep[position] = fit.has_steep_ridge;
      margins[position] = fit.noise_margin;
      are_sure[at * ridges.size() + position] = fit.has_converged;
    });
    Index done = 0;
    for_each_run(ridges, kLeastSharing, [&](double least, const Vector& factors) {
      const LeastSquaresObjective at_least = own.with(own.degree, least);
      const Index first = std::exchange(done, done + factors.size());
      const std::unique_ptr<Terms> combined =
          std::count(is_steep.begin() + first, is_steep.begin() + done, true) > 0
              ? terms_for_steep_ridge(*terms, at_least)
              : nullptr;
      const NormalEquations equations(combined ? *combined : *terms, at_least,
                                      margins.segment(first, factors.size()).maxCoeff());
      // Rounding counts in proportion to the leverages, and averages out over the rows.
      const auto rows = static_cast<double>(source.shape().rows);
      const double share = square(4 * static_cast<double>(equations.size) / rows) * 100 / rows;
      if (share * equations.factor->amplification() > kMostAmplification)
        are_sure.segment(at * ridges.size() + first, factors.size()).setZero();
      // A ridge keeps directions near the noise, and those give a leverage this rounding.
      const double rounding = (least > 0) * kEpsilon * std::sqrt(equations.factor->amplification());
      left_out.least_freedoms[at] = std::max(left_out.least_freedoms[at],
                                             std::min(rounding / kMostUncertainty, kUsualFreedom));
      Pencil& pencil = left_out.pencils.emplace_back(equations.pencil(factors));
      pencil.basis = digest.padded(pencil.basis);
    });
  }
  LeftOut::Result sums = source.sum(left_out);
  LeftOutErrors errors{sums.squares,
                       Table(with_residuals ? source.shape().rows : 0, sums.squares.size()),
                       std::move(sums.doubtful_rows), std::move(are_sure)};
  errors.stand_ins.setConstant(errors.squares.size(), kNotANumber);
  if (!source.is_local()) errors.doubtful_variables = std::move(sums.doubtful_variables);
  Index first = 0;
  for (const Table& run : sums.residuals) {
    errors.residuals.middleRows(first, run.rows()) = run;
    first += run.rows();
  }
  // On remote rows that would take more rounds than the fits without them.
  for (Index at = 0; at < size_of(degrees) && source.is_local(); ++at) {
    if (degrees[at] == 0 || errors.doubtful_rows[at].empty()) continue;
    settle_doubts(source, digest.settled(objective.with(degrees[at], 0)), ridges, at * each,
                  errors.doubtful_rows[at], errors);
  }
  return errors;
}

// With G = (A A' + ridge)^-1 and the weighted targets t, the residual of row i, once it is left out
// and weighted likewise, is -(G t)_i / G_ii. An intercept takes the direction u out of G. Those of
// a ridge are NaN if G has no digits. `source` has the terms as its columns.
Table leave_out_of_kernel(const Source& source, const LeastSquaresObjective& objective,
                          const Vector& ridges, Table* kept) {
  const Index rows = source.shape().rows, targets = objective.targets,
              room = round_up(rows, Pencil::kRun);
  Table residuals = Table::Constant(rows, ridges.size() * targets, kNotANumber);
  Index done = 0;
  std::optional<WideDesign> of_ridge;  // the same for all but 0
  bool has_ridge = false;
  for_each_run(ridges, kLeastWideSharing, [&](double least, const Vector& factors) {
    const Index first = std::exchange(done, done + factors.size());
    if (std::exchange(has_ridge, least > 0) != (least > 0) || !of_ridge)
      of_ridge.emplace(source, settled(source, objective.with(1, least)));
    const WideDesign& design = *of_ridge;
    const Kernel kernel = design.kernel(least > 0 ? kept : nullptr);
    const Cholesky factor = kernel.factor(least);
    if ((design.roots(factor.held()).array() > 0).any()) return;
    if (factor.amplification() >
        (objective.degree > 1 ? kMostMonomialAmplification : kMostAmplification))
      return;
    const Table root = factor.inverse_root();
    const Pencil pencil =
        Pencil::of(root, factors.any() ? least * inner_products(root, root) : Table(), factors);
    Table lines = Table::Zero(room, rows);
    lines.topRows(rows) = pencil.basis;
    // On this part of the targets, G is 1 / ridge.
    const Table apart = part_along(kernel.dependences(factor, least), design.targets);
    const Table along = inner_products(pencil.basis, kernel.unit),
                right = inner_products(pencil.basis, design.targets - apart);
    parallel_for(pencil.count(), [&](Index position) {
      Vector diagonal(room);
      pencil.write_forms(position, columns_of(std::as_const(lines)), room, diagonal.data());
      const double of_unit = along.cwiseProduct(pencil.solve(position, along)).sum();
      const Vector own = diagonal.head(rows) - of_unit * kernel.unit.cwiseAbs2(),
                   divisors = own.cwiseProduct(design.roots);
      // A far row's entries of G are so small that centring leaves them the others' rounding.
      const auto counts = design.roots.array() > 0;
      if (objective.has_intercept && least > 0 &&
          counts.select(own, kInfinity).minCoeff() <
              kLeastDiagonalShare * counts.select(own, 0).maxCoeff())
        return;
      residuals.middleCols((first + position) * targets, targets) =
          -((divisors.array() > 0).select(divisors.cwiseInverse(), 0).matrix().asDiagonal() *
            (multiply_tables(pencil.basis, pencil.solve(position, right)) +
             inverse_or_zero(ridges[first + position]) * apart));
    });
  });
  return residuals;
}

// The same for the monomials of a degree, whose powers may overflow.
Table leave_out_of_monomials(const Source& source, const LeastSquaresObjective& objective,
                             const Vector& ridges) {
  const Transform monomials = objective.monomials(source.shape().columns);
  Table kept;
  try {
    return leave_out_of_kernel(source.transformed(monomials).copied(), objective, ridges, &kept);
  } catch (const NotFinite&) {
    return Table::Constant(source.shape().rows, ridges.size() * objective.targets, kNotANumber);
  }
}

// Those that the basis sets apart, and would not know without them.
Indices far_rows_of(const Source& source, const Transform& basis) {
  Table variables = as_table(*source.rows().matrix);
  variables(Eigen::indexing::all, basis.linear).setZero();
  Indices rows;
  for (const Index row : rows_with_weight(source)) {
    if (is_among(variables.row(row), basis.elimination.rows)) rows.push_back(row);
  }
  return rows;
}

// Whether the ridge is so far below every column that it does no more than pick the least norm.
bool only_breaks_ties(const Source& source, const LeastSquaresObjective& objective) {
  constexpr double kMostShare = 1e-8;  // of the square of a column's usual value
  if (objective.ridge == 0 || objective.degree > 1) return objective.ridge == 0;
  Vector sizes = choose_basis(source, objective).usual_sizes;
  if (objective.deviations.size() > 0)
    sizes.array() /= objective.deviations.head(sizes.size()).array();
  return objective.ridge <= kMostShare * square(sizes.minCoeff());
}

// Of one fit whose A A' + ridge is singular, or nearly so. Rows of weight 0 get 0, as above. Among
// fits that cost alike, it takes the shortest in the basis of all rows. That basis has made room
// for its far rows, so they become `doubtful`.
UnitTargetErrors leave_out_of_singular(const Source& source, const LeastSquaresObjective& objective,
                                       Indices& doubtful) {
  Indices every_row(source.shape().rows);
  std::iota(every_row.begin(), every_row.end(), 0);
  const auto fit_polynomial = [&](const Source& rows, const LeastSquaresObjective& own) {
    LeastSquaresFit fit = fit_wide_polynomial(rows, own, {});
    if (!fit.basis.elimination.empty()) doubtful = far_rows_of(source, fit.basis);
    return fit;
  };
  const auto judged = [&](UnitTargetErrors errors) {
    errors.is_sure &= (errors.uncertainties.array() <= kMostUncertainty).all() ||
                      only_breaks_ties(source, objective);
    return errors;
  };
  if (objective.degree > 1 && objective.ridge > 0)
    return judged(leave_out_by_unit_targets(source, objective, every_row, fit_polynomial));
  Source terms = source;
  bool is_sure = true;
  if (objective.degree > 1) {
    const LeastSquaresFit fit = fit_polynomial(source, objective);
    is_sure = fit.has_converged;
    terms = source.transformed(fit.basis).copied();
    Table residuals = leave_out_of_kernel(terms, objective, Vector::Zero(1), nullptr);
    if (!residuals.hasNaN()) return {std::move(residuals), {}, is_sure};
  }
  Table kept;
  LeastSquaresOptions options;
  options.kernel = &kept;
  UnitTargetErrors errors = leave_out_by_unit_targets(
      terms, objective.with(1, objective.ridge), every_row,
      [&](const Source& rows, const auto& own) { return fit_wide(rows, own, options).fit; });
  errors.is_sure &= is_sure;
  return judged(std::move(errors));
}

}  // namespace

LeftOutErrors leave_one_out(const Source& source, const Digest* digest,
                            const LeastSquaresObjective& objective, const Indices& degrees,
                            const Vector& ridges, bool with_residuals, Table* kernel) {
  if (digest)
    return leave_out_of_digest(source, *digest, objective, degrees, ridges, with_residuals);
  source.sum(TargetSums{});  // which refuses targets whose squares underflow
  const Index targets = objective.targets, each = ridges.size() * targets;
  LeftOutErrors errors{{},
                       Table(source.shape().rows, size_of(degrees) * each),
                       std::vector<Indices>(degrees.size()),
                       Vector::Ones(size_of(degrees) * ridges.size())};
  errors.stand_ins.setConstant(size_of(degrees) * each, kNotANumber);
  for (Index at = 0; at < size_of(degrees); ++at) {
    const LeastSquaresObjective own = objective.with(degrees[at], 0);
    auto of_degree = errors.residuals.middleCols(at * each, each);
    of_degree = own.degree == 1 ? leave_out_of_kernel(source, own, ridges, kernel)
                                : leave_out_of_monomials(source, own, ridges);
    // So few terms are never fitted through X X'. And which of a polynomial's equally good fits the
    // solver takes may turn on any row, so where that is cheap, each is refitted.
    const Index terms = own.terms(source.shape().columns);
    const auto count = static_cast<double>(source.shape().rows);
    const double work =
        count * (count * count * static_cast<double>(terms) + Cholesky::cycles(terms));
    const bool is_refitted =
        of_degree.hasNaN() &&
        (terms <= thresholds.wide_columns || (own.degree > 1 && work <= thresholds.refitted_work));
    if (is_refitted) {
      of_degree.setZero();
      errors.doubtful_rows[at] = rows_with_weight(source);
    }
    for (Index position = 0; position < ridges.size(); ++position) {
      auto of_ridge = of_degree.middleCols(position * targets, targets);
      if (!of_ridge.hasNaN()) continue;
      const UnitTargetErrors found =
          leave_out_of_singular(source, settled(source, own.with(own.degree, ridges[position])),
                                errors.doubtful_rows[at]);
      of_ridge = found.residuals;
      errors.are_sure[at * ridges.size() + position] = found.is_sure;
    }
    const Indices& doubtful = errors.doubtful_rows[at];
    if (!is_refitted)
      errors.stand_ins.segment(at * each, each) =
          weighted_squares(of_degree(doubtful, Eigen::indexing::all), source.weights()(doubtful));
    of_degree(doubtful, Eigen::indexing::all).setZero();
  }
  errors.squares = weighted_squares(errors.residuals, source.weights());
  if (!with_residuals) errors.residuals = {};
  return errors;
}

}  // namespace vorofit
