#include "vorofit/solvers/least_squares.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/leja.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/leja_points.hpp"
#include "vorofit/reductions/precise_gradient.hpp"
#include "vorofit/reductions/ranges.hpp"
#include "vorofit/solvers/eigenvalue.hpp"
#include "vorofit/solvers/expansion.hpp"
#include "vorofit/solvers/normal_inverse.hpp"
#include "vorofit/solvers/options.hpp"

namespace vorofit {
namespace {

struct Start {
  Transform basis;
  Vector target_centres;
};

// Any centre gives the same answer; a good one only saves work.
Start choose_basis(const Source& source, const LeastSquaresProblem& problem) {
  const Index columns = source.shape().columns;
  Start start{
      {{}, Vector::Zero(columns), Vector::Ones(columns), problem.degree, problem.has_intercept},
      Vector::Zero(problem.targets)};
  const Ranges::Result ranges = source.sum(Ranges{});
  for (Index j = 0; j < columns + problem.targets; ++j) {
    const double least = ranges.least(j), greatest = ranges.greatest(j),
                 radius = greatest / 2 - least / 2;
    if (!std::isfinite(radius)) continue;
    const double mean = std::clamp(ranges.sums(j) / ranges.counts(j), least, greatest);
    const double centre = problem.has_intercept && std::abs(mean) > radius / 3 ? mean : 0;
    if (j >= columns) {
      start.target_centres[j - columns] = centre;
    } else {
      start.basis.shift[j] = centre;
      const double size = std::max(-least, greatest);
      if (size > 1e100 || (size < 1e-100 && size > 1e-300 && problem.ridge == 0))
        start.basis.scale[j] = std::ldexp(1, -std::ilogb(size));
    }
  }
  if (problem.degree == 1) return start;

  const Table points = source.sum(LejaPoints{problem.degree + 1}).points.unaryExpr([](double x) {
    return std::isfinite(x) ? x : 0;
  });
  Table scales(columns, problem.degree);
  for (Index j = 0; j < columns; ++j) scales.row(j) = leja_scales(points.col(j));
  start.basis.shift = points.topRows(problem.degree).transpose().reshaped();
  start.basis.scale = scales.reshaped();
  return start;
}

class Solver {
 public:
  Solver(const Source& source, const LeastSquaresProblem& problem, const Start& start)
      : source_(source),
        problem_(problem),
        basis_(start.basis),
        terms_(source.transformed(basis_)),
        last_(terms_.shape().columns),
        expansion_(source.shape().columns, basis_),
        theta_(Table::Zero(last_ + 1, problem.targets)) {
    theta_.high.row(last_) = start.target_centres;
    first_ = terms_.sum(Gram{{Loss::squared, theta_.high}, {}, true});
    if (!first_.loss.gradient.allFinite()) throw NotFinite();
    if (total_weight() == 0) throw std::invalid_argument("every row has zero weight");
    const Vector noise = rounding_norms();
    if (problem.ridge > 0)
      gram() +=
          expansion_
              .ridge_gradient(problem.ridge, PreciseTable(Table::Identity(last_ + 1, last_ + 1)))
              .high;
    inverse_.emplace(gram(), noise, multiplier());
  }

  LeastSquaresFit run() {
    LeastSquaresFit fit{{}, inverse_->rank() - problem_.has_intercept, basis_};
    const Table correction = -inverse_->solve(first_.loss.gradient);
    theta_.add(correction);
    refine(correction);
    if (problem_.descent) descend_instead(fit);
    if (const Table& null = inverse_->null_space(); null.cols() > 0) {
      const Table shares =
          project(expansion_.penalised(PreciseTable(null)).high, expansion_.penalised(theta_).high);
      theta_.add(-null.lazyProduct(shares));
      // That step also carried the null space's rounding into the fit.
      if (!problem_.descent) refine(correction);
    } else if (problem_.with_variances) {
      fit.unit_errors = expansion_.to_user(PreciseTable(inverse_->precise_root(multiplier())))
                            .high.rowwise()
                            .stableNorm();
      fit.residual_squares = 2 * precise_sums().losses;
    }
    fit.coefficients = expansion_.to_user(theta_).high;
    fit.basis_coefficients = std::move(theta_.high);
    return fit;
  }

 private:
  Table& gram() { return first_.grams; }
  double total_weight() { return gram()(last_, last_); }

  // A few roundings of each column as the user gave it: a shift does not add digits.
  Vector rounding_norms() {
    const double unit = std::sqrt(total_weight());
    Vector norms = gram().diagonal().cwiseSqrt();
    auto of_terms = norms.head(last_).array();
    if (problem_.degree == 1) {
      of_terms += unit * basis_.shift.cwiseProduct(basis_.scale).array().abs();
    } else {
      of_terms *= static_cast<double>(problem_.degree);
    }
    return 4 * kEpsilon * norms.head(last_ + problem_.has_intercept);
  }

  NormalInverse::Multiply multiplier() const {
    return [this](const Table& directions) {
      HessianProduct::Result sums = terms_.sum(gram_product(directions, true));
      if (problem_.ridge > 0) {
        const Table penalised = expansion_.penalised(PreciseTable(directions)).high;
        sums.products += expansion_.ridge_gradient(problem_.ridge, PreciseTable(directions)).high;
        sums.inner += problem_.ridge * penalised.transpose() * penalised;
      }
      return NormalInverse::Products{std::move(sums.products), std::move(sums.inner)};
    };
  }

  PreciseGradient::Result precise_sums() const {
    return source_.sum(PreciseGradient{theta_, basis_});
  }

  // Iterative refinement, while the error that the last correction may have left shows in any of
  // the user's coefficients.
  void refine(Table correction) {
    const Vector norms = gram().diagonal().cwiseSqrt();
    const Vector spread = expansion_.spread((norms.array() > 0).select(norms.cwiseInverse(), 0));
    const auto size_of_step = [&](const Table& step) -> Vector {
      return (norms.asDiagonal() * step).colwise().norm();
    };
    const Vector magnitudes = size_of_step(theta_.high) + (2 * first_.loss.losses).cwiseSqrt();
    Vector sizes = magnitudes;
    // A second pass over a large table has to buy more than the last few digits.
    double tolerance =
        static_cast<double>(source_.shape().rows) * static_cast<double>(last_) < 5e3 ||
                problem_.with_variances
            ? kEpsilon
            : 1e-11;
    for (int round = 0; round < 12; ++round, tolerance = kEpsilon) {
      const Table coefficients = expansion_.to_user(theta_).high.cwiseAbs();
      bool is_settled = true;
      for (Index k = 0; k < problem_.targets; ++k) {
        const double error = inverse_->contraction() * sizes[k];
        const Index rows = last_ + problem_.has_intercept;
        is_settled &=
            error < 1e-27 * magnitudes[k] || (error * spread.head(rows).array() <=
                                              tolerance * coefficients.col(k).head(rows).array())
                                                 .all();
      }
      if (is_settled) return;
      PreciseTable gradient = precise_sums().gradient;
      if (problem_.ridge > 0) {
        const PreciseTable of_ridge = expansion_.ridge_gradient(problem_.ridge, theta_);
        gradient.add(of_ridge.high);
        gradient.add(of_ridge.low);
      }
      if (!gradient.high.allFinite()) return;
      correction = -inverse_->solve(gradient.high);
      const Vector before = std::exchange(sizes, size_of_step(correction));
      if (round > 1 && !(sizes.array() < before.array() / 2).any()) return;
      theta_.add(correction);
    }
  }

  // With the minimum known, the cost is its cost plus e'A e / 2 for the distance e from it: no pass
  // over the data, and no cancellation. The intercept stays at its best for the other coefficients.
  void descend_instead(LeastSquaresFit& fit) {
    const double weight = total_weight();
    const Table best = theta_.high.topRows(last_);
    const Vector means = gram().col(last_).head(last_) * (problem_.has_intercept / weight);
    Table hessian = gram().topLeftCorner(last_, last_).selfadjointView<Eigen::Upper>();
    hessian = hessian / weight - means * means.transpose();
    const Vector rates =
        (hessian.diagonal().array() > 1e-13 * gram().diagonal().head(last_).array() / weight)
            .select(hessian.diagonal().cwiseInverse(), 0);
    const double minimum = (precise_sums().losses.sum() +
                            problem_.ridge / 2 * expansion_.penalised(theta_).high.squaredNorm()) /
                           weight;
    const auto evaluate = [&](Table theta, Sum) {
      const Table distance = theta - best, gradient = hessian * distance;
      return Point{std::move(theta), minimum + std::abs(distance.cwiseProduct(gradient).sum()) / 2,
                   gradient};
    };
    const Vector roots = rates.cwiseSqrt();
    const double bound = largest_eigenvalue(last_, [&](const Vector& vector) -> Vector {
      return roots.cwiseProduct(hessian * roots.cwiseProduct(vector));
    });
    Table theta = Table::Zero(last_, problem_.targets);
    DescentOptions options = *problem_.descent;
    if (std::isnan(options.step)) options.step = safe_step(bound);
    options.target_cost = (1 + std::max(problem_.gap, kMachineGap)) * minimum +
                          1e-24 * evaluate(theta, Sum::loss).value;
    fit.descent =
        descend(evaluate, static_cast<double>(300 + hessian.size() * problem_.targets / 4), rates,
                Vector::Zero(last_), options, theta);
    fit.descent.judge([&] { return bound; });
    fit.has_converged =
        !fit.descent.costs.empty() && fit.descent.costs.back() <= options.target_cost;
    Table change(last_ + 1, problem_.targets);
    change << theta - best, -means.transpose().lazyProduct(theta - best);
    theta_.add(change);
  }

  const Source& source_;
  const LeastSquaresProblem& problem_;
  const Transform& basis_;
  const Source terms_;
  const Index last_;  // the constant's row
  const Expansion expansion_;
  PreciseTable theta_;
  Gram::Result first_;
  std::optional<NormalInverse> inverse_;
};

}  // namespace

LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresProblem& problem) {
  if (auto fit = fit_wide_least_squares(source, problem)) return *std::move(fit);
  const Start start = choose_basis(source, problem);
  return Solver(source, problem, start).run();
}

}  // namespace vorofit
