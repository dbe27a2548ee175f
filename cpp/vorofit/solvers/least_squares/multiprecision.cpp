#include "vorofit/solvers/least_squares/multiprecision.hpp"

#include <cmath>
#include <set>

#include "vorofit/reductions/gram.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

constexpr double kGuardBits = 160;
constexpr double kDoubleBits = 2 * 53;  // of a square
// By which a penalty that is not to show lies below the least eigenvalue that the gaps allow.
constexpr double kHiddenBits = kDoubleBits + 64;
constexpr double kJitterShare = 64 * kEpsilon;
constexpr double kStablePivotBits = 1;  // by which the jitter may change a pivot that is no noise
constexpr Index kPenaltyLength = 4;     // so that its products with monomials stay short

// The least distance between different values among these.
double least_gap(const Vector& first, const Vector& second) {
  std::set<double> values;
  for (const Vector& some : {first, second})
    std::copy_if(some.begin(), some.end(), std::inserter(values, values.end()),
                 [](double value) { return std::isfinite(value); });
  double gap = kInfinity, before = -kInfinity;
  for (const double value : values) gap = std::min(gap, value - std::exchange(before, value));
  return gap;
}

BigCholesky::Entry products_of(const BigTable& columns) {
  return [&columns](Index row, Index column, Accumulator& sum) {
    return sum.add(columns[row], columns[column]).take();
  };
}

// Whether the terms of the fit's basis cancel so little that predictions can do with it.
bool is_held_by_float64(const Source& source, const LeastSquaresFit& fit) {
  constexpr double kMostRounding = 1e-10;
  const Index terms = fit.basis_coefficients.rows() - 1;
  const Vector squares =
      source.transformed(fit.basis).sum(Gram{weights_alone(terms), {}, false}).grams.diagonal();
  const Vector sizes = (squares.head(terms) / fit.total_weight).cwiseSqrt();
  const Vector roundings =
      kEpsilon * (sizes.asDiagonal() * fit.basis_coefficients.topRows(terms)).colwise().norm();
  return (roundings.array() <= kMostRounding * fit.spreads.array()).all();
}

bool is_dual(const Source& source, const LeastSquaresObjective& objective) {
  return source.is_local() && source.shape().rows < objective.terms(source.shape().columns);
}

// An estimate, for numbers of that length.
double cycles_of(const Source& source, const LeastSquaresObjective& objective, Index length,
                 bool leaves_out) {
  const auto product = [](double digits) { return 40 + 5 * digits + digits * digits / 2; };
  const Shape& shape = source.shape();
  const auto rows = static_cast<double>(shape.rows), degree = static_cast<double>(objective.degree),
             width = static_cast<double>(objective.terms(shape.columns) + 1),
             targets = static_cast<double>(objective.targets),
             dummies = static_cast<double>(objective.linear.size());
  double moments = 1;  // of the numeric variables, up to twice the degree
  for (double power = 1; power <= 2 * degree; ++power)
    moments *= (static_cast<double>(shape.columns) - dummies + power) / power;
  const double size = is_dual(source, objective) ? rows : width,
               per_row =
                   is_dual(source, objective) ? width * rows : 2 * (moments + dummies * width);
  return rows * (per_row + width * (2 * targets + 8)) * product(1.4 * (degree + 1)) +
         size * size * (width / 2 + targets + (leaves_out ? rows / 2 : 0)) *
             product(static_cast<double>(length));
}

struct Survey {
  TargetSums::Result targets;
  Extent::Result extent;
  Basis chosen;  // as if there were an intercept, and without a shear

  static Survey of(const Source& source, LeastSquaresObjective objective) {
    const TargetSums::Result targets = checked_target_sums(source);
    objective.has_intercept = true;
    // Only a polynomial's has Leja's points, which span each column.
    const Extent::Result extent =
        source.sum(extent_for(objective.with(std::max<Index>(objective.degree, 2), 0)));
    return {targets, extent, choose_basis(extent, objective, false)};
  }
};

class MultiprecisionSolver {
 public:
  MultiprecisionSolver(const Source& source, const LeastSquaresObjective& objective,
                       const Survey& survey);

  Index length() const { return form_.length; }
  LeastSquaresFit fit() const;
  BigResiduals::Result leave_out(bool with_residuals) const;

 private:
  enum class Wanted { fit, squares, residuals };  // the last two of leave-one-out
  struct Solution;
  struct Penalties;
  Solution solve(Wanted wanted) const;
  Penalties penalties(const BigCholesky::Entry& plain, const BigCholesky::Entry& jittered) const;
  Solution solve_primal(Wanted wanted) const;
  Solution solve_dual(Wanted wanted) const;

  const Source& source_;
  const LeastSquaresObjective objective_;
  const Index terms_, first_;  // the first unknown, among the constant and the terms
  const bool is_dual_;
  double total_weight_;
  Vector spreads_;  // the standard deviations of the targets
  Transform basis_;
  Jitter jitter_;
  BigFloat ridge_;
  BigPolynomial form_;
};

struct MultiprecisionSolver::Solution {
  BigPolynomial polynomial;
  Index rank;
  BigResiduals::Result left_out = {};
};

struct MultiprecisionSolver::Penalties {
  BigVector diagonal;  // of the constant and the terms
  Index rank;          // of the data alone, without the constant
};

MultiprecisionSolver::MultiprecisionSolver(const Source& source,
                                           const LeastSquaresObjective& objective,
                                           const Survey& survey)
    : source_(source),
      objective_(objective),
      terms_(objective.terms(source.shape().columns)),
      first_(!objective.has_intercept),
      is_dual_(is_dual(source, objective)),
      total_weight_(survey.targets.weight),
      spreads_((survey.targets.squares / total_weight_).cwiseSqrt()),
      basis_(survey.chosen.basis) {
  const Index variables = source.shape().columns;
  const Extent::Result& extent = survey.extent;
  const Basis& chosen = survey.chosen;
  basis_.elimination = {};
  jitter_ = {kJitterShare, 0, Vector::Zero(variables)};

  // Bits of 1 + |x| at most, and of (1 + |x|) / gap, where values a gap apart must be told apart.
  double size_bits = 0, gap_bits = 0;
  for (Index j = 0; j < variables; ++j) {
    const Vector points = extent.leja.points.col(j);
    if (points.hasNaN()) continue;  // a dummy
    const double size = std::log2(1 + points.lpNorm<Eigen::Infinity>()),
                 radius = extent.ranges.greatest[j] / 2 - extent.ranges.least[j] / 2,
                 gap = least_gap(points, basis_.shift(Eigen::seqN(j, objective.degree, variables)));
    size_bits = std::max(size_bits, size);
    gap_bits = std::max(gap_bits, size - std::log2(std::min(gap, chosen.usual_sizes[j])));
    // As in noise_share, a column with no offset may have lost one to a scaler.
    if (objective.ridge == 0 && chosen.usual_sizes[j] < 2 * radius) {
      jitter_.extra_shares[j] = kScalerNoise;
      jitter_.usual_size = std::max(jitter_.usual_size, chosen.usual_sizes[j]);
    }
  }
  const auto powers = static_cast<double>(2 * objective.degree);
  ridge_ = objective.ridge > 0
               ? BigFloat(objective.ridge)
               : BigFloat(total_weight_, -std::lround(powers * (gap_bits + 2) + kHiddenBits));
  const double norm_bits = powers * size_bits + (objective.standardizes ? kDoubleBits : 0),
               ridge_bits = std::max(std::log2(total_weight_) - ridge_.log2(), 0.0);
  form_ = {objective.degree, objective.linear,
           Accumulator::length_for(norm_bits + ridge_bits + kGuardBits)};
}

// A term is noise if what the earlier ones leave of it changes much with the jitter. A penalty far
// above that remainder then keeps the fit from using it.
MultiprecisionSolver::Penalties MultiprecisionSolver::penalties(
    const BigCholesky::Entry& plain, const BigCholesky::Entry& jittered) const {
  Accumulator sum(form_.length), short_sum(kPenaltyLength);
  const BigFloat margin(square(kRidgeNoiseMargin)), per_weight = sum.inverse(plain(0, 0, sum));
  const auto variance = [&](Index term) {
    if (objective_.ridge == 0 || !objective_.standardizes) return BigFloat(1);
    if (objective_.deviations.size() > 0) {
      const BigFloat deviation(objective_.deviations[term - 1]);
      return sum.product(deviation, deviation);
    }
    const BigFloat mean = sum.product(plain(term, 0, sum), per_weight),
                   squares = sum.product(plain(term, term, sum), per_weight),
                   found = sum.add(squares).subtract(mean, mean).take();
    return found.log2() > squares.log2() - kDoubleBits ? found : BigFloat(1);
  };
  BigCholesky::Builder own(terms_ + 1, plain, form_.length),
      other(terms_ + 1, jittered, form_.length);
  Penalties found{BigVector(terms_ + 1), 0};
  for (Index term = 0; term <= terms_; ++term) {
    BigFloat& penalty = found.diagonal[term];
    if (term > 0) penalty = short_sum.product(ridge_, variance(term));
    if (size_of(own.factor.lower) == source_.shape().rows) continue;
    const BigFloat &pivot = own.next_pivot(), &moved = other.next_pivot();
    if (term < first_ || !pivot.is_positive() || pivot.log2() + margin.log2() < penalty.log2())
      continue;
    if (std::abs(moved.log2() - pivot.log2()) > kStablePivotBits) {
      penalty = short_sum.add(penalty).add(margin, pivot).take();
      continue;
    }
    own.keep();
    other.keep();
    found.rank += term > 0;
  }
  return found;
}

// (A'A + D) theta = A'y
MultiprecisionSolver::Solution MultiprecisionSolver::solve_primal(Wanted wanted) const {
  const BigGram::Result gram = source_.sum(BigGram{form_, jitter_});
  const MomentPlaces places(form_, source_.shape().columns);
  const auto entries_of = [&](const BigTable& table) {
    return [&](Index row, Index column, Accumulator&) {
      const auto [i, j] = places(row, column);
      return table[i][j];
    };
  };
  const auto plain = entries_of(gram.plain);
  const Penalties penalty = penalties(plain, entries_of(gram.jittered));
  const auto entry = [&](Index row, Index column, Accumulator& sum) {
    if (row == column) sum.add(penalty.diagonal[first_ + row]);
    return sum.add(plain(first_ + row, first_ + column, sum)).take();
  };
  BigResiduals left_out{form_, BigCholesky::of(terms_ + 1 - first_, entry, form_.length),
                        wanted == Wanted::residuals};
  Accumulator sum(form_.length);
  for (Index k = 0; k < objective_.targets; ++k) {
    const BigVector& right = gram.plain[terms_ + 1 + k];
    BigVector& theta = left_out.polynomial.coefficients.emplace_back(
        left_out.factor.solved({right.begin() + first_, right.end()}, sum));
    theta.insert(theta.begin(), first_, BigFloat());
    poll_interrupt();
  }
  return {left_out.polynomial, penalty.rank,
          wanted != Wanted::fit ? source_.sum(left_out) : BigResiduals::Result()};
}

// With K = A D^-1 A' + I over the terms alone: K u = y - intercept * ones, ones'u = 0, and theta =
// D^-1 A'u. Where u = G y, a row that is left out has the weighted residual u_i / G_ii.
MultiprecisionSolver::Solution MultiprecisionSolver::solve_dual(Wanted wanted) const {
  const Rows& rows = source_.rows();
  rows.count_pass();
  const BigTable columns = big_columns(rows, rows.selection(), form_);
  const Penalties penalty = penalties(
      products_of(columns), products_of(big_columns(rows, rows.selection(), form_, jitter_)));
  const Index count = size_of(columns[0]);
  Accumulator sum(form_.length), short_sum(kPenaltyLength);
  BigTable by_rows(count), divided(count);  // the terms, and those over D
  for (Index term = 1; term <= terms_; ++term) {
    const BigFloat inverse = short_sum.inverse(penalty.diagonal[term]);
    for (Index i = 0; i < count; ++i) {
      by_rows[i].push_back(columns[term][i]);
      divided[i].push_back(sum.product(columns[term][i], inverse));
    }
    poll_interrupt();
  }
  const auto entry = [&](Index row, Index column, Accumulator& own) {
    return own.add(BigFloat(row == column)).add(by_rows[row], divided[column]).take();
  };
  const BigCholesky factor = BigCholesky::of(count, entry, form_.length);
  const BigVector ones = objective_.has_intercept ? columns[0] : BigVector(count),
                  of_ones = factor.solved(ones, sum);
  const BigFloat share = sum.inverse(sum.add(ones, of_ones).take());

  BigVector diagonal(wanted != Wanted::fit ? count : 0);
  parallel_for(size_of(diagonal), [&](Index i) {
    Accumulator own(form_.length);
    BigVector unit(count);
    unit[i] = BigFloat(1);
    const BigFloat form = factor.inverse_form(std::move(unit), own),
                   along = own.product(of_ones[i], share);
    diagonal[i] = own.add(form).subtract(of_ones[i], along).take();
  });
  Solution found{form_, penalty.rank};
  Table weighted(size_of(diagonal), objective_.targets);
  for (Index k = 0; k < objective_.targets; ++k) {
    BigVector duals = factor.solved(columns[terms_ + 1 + k], sum);
    BigVector theta{sum.product(sum.add(ones, duals).take(), share)};
    for (Index i = 0; i < count; ++i)
      duals[i] = sum.add(duals[i]).subtract(theta[0], of_ones[i]).take();
    for (Index t = 0; t < terms_; ++t) {
      for (Index i = 0; i < count; ++i) sum.add(divided[i][t], duals[i]);
      theta.push_back(sum.take());
      poll_interrupt();
    }
    found.polynomial.coefficients.push_back(std::move(theta));
    for (Index i = 0; i < size_of(diagonal); ++i)
      weighted(i, k) = -rounded_quotient(duals[i], diagonal[i]);
  }
  if (wanted != Wanted::fit)
    found.left_out =
        BigResiduals::Result::of(weighted, source_.weights(), wanted == Wanted::residuals);
  return found;
}

MultiprecisionSolver::Solution MultiprecisionSolver::solve(Wanted wanted) const {
  note(Route::multiprecision);
  return is_dual_ ? solve_dual(wanted) : solve_primal(wanted);
}

LeastSquaresFit MultiprecisionSolver::fit() const {
  Solution found = solve(Wanted::fit);
  LeastSquaresFit fit{found.polynomial.rounded_in(objective_.monomials(source_.shape().columns)),
                      objective_.ridge > 0 ? terms_ : found.rank, basis_,
                      found.polynomial.rounded_in(basis_)};
  fit.total_weight = total_weight_;
  fit.spreads = spreads_;
  if (!is_held_by_float64(source_, fit)) fit.big = std::move(found.polynomial);
  return fit;
}

BigResiduals::Result MultiprecisionSolver::leave_out(bool with_residuals) const {
  return solve(with_residuals ? Wanted::residuals : Wanted::squares).left_out;
}

// None where it would take more than the effort. Too many terms show that without a survey.
std::optional<MultiprecisionSolver> affordable_solver(const Source& source,
                                                      const LeastSquaresObjective& objective,
                                                      double effort, bool leaves_out) {
  const auto affords = [&](Index length) {
    return cycles_of(source, objective, length, leaves_out) <=
           effort * thresholds.multiprecision_cycles;
  };
  if (objective.degree == 0 || !affords(Accumulator::length_for(kGuardBits))) return {};
  MultiprecisionSolver solver(source, objective, Survey::of(source, objective));
  if (!affords(solver.length())) return {};
  return solver;
}

}  // namespace

std::optional<LeastSquaresFit> fit_in_multiprecision(const Source& source,
                                                     const LeastSquaresObjective& objective,
                                                     double effort) {
  const auto solver = affordable_solver(source, objective, effort, false);
  return solver ? std::optional(solver->fit()) : std::nullopt;
}

std::optional<LeftOutErrors> leave_out_in_multiprecision(const Source& source,
                                                         const LeastSquaresObjective& objective,
                                                         double effort, bool with_residuals) {
  const auto solver = affordable_solver(source, objective, effort, true);
  if (!solver) return {};
  auto [squares, residuals] = solver->leave_out(with_residuals);
  return LeftOutErrors{std::move(squares), std::move(residuals), {}, {}};
}

}  // namespace vorofit
