#include "vorofit/solvers/least_squares/wide.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"
#include "vorofit/solvers/least_squares/reflection.hpp"
#include "vorofit/solvers/least_squares/watched.hpp"
#include "vorofit/solvers/least_squares/wide_design.hpp"

namespace vorofit {

namespace {

// Columns this many times above those that fill the rank take six digits from A A'.
constexpr double kSwampingRatio = 1e3;

struct LeastNorm {
  Table coefficients;
  Index rank;
};

LeastNorm solve_least_norm(const Kernel& kernel, Table targets, double ridge) {
  const Index rows = targets.rows();
  const Cholesky factor = kernel.factor(ridge);
  const Table null = kernel.dependences(factor, ridge);
  targets -= part_along(null, targets);
  LeastNorm result{Table::Zero(kernel.columns(), targets.cols()), rows - size_of(factor.held())};
  Table duals = Table::Zero(rows, targets.cols()), errors = targets;
  for (double before = kInfinity, size = errors.norm();
       size < before / 4 && size > 4 * kEpsilon * targets.norm();) {
    errors = factor.solved(errors);
    if (ridge > 0 && factor.held().empty()) errors -= part_along(null, errors);
    duals += errors;
    result.coefficients += kernel.to_columns(errors);
    errors = targets - kernel.to_rows(result.coefficients) - ridge * duals;
    before = std::exchange(size, errors.norm());
  }
  return result;
}

class WideSolver {
 public:
  WideSolver(const Source& source, const LeastSquaresObjective& objective)
      : objective_(objective),
        design_(source, objective),
        rows_(source.shape().rows),
        columns_(source.shape().columns) {}

  WideFit run(const LeastSquaresOptions& options) {
    const double limit = kSwampingRatio * norm_at_rank();
    WideFit wide{{{}, 0, design_.centring, {}, kInfinity}, false};
    const Kernel kernel = design_.kernel(objective_.ridge > 0 ? options.kernel : nullptr);
    if (design_.norms.maxCoeff() <= limit) {
      note(Route::wide_least_squares);
      LeastNorm found = solve_least_norm(kernel, design_.targets, objective_.ridge);
      found.rank -= objective_.has_intercept;
      adopt(kernel, found, wide);
    }
    if (!wide.fit.is_exact()) {
      note(Route::reflected_least_squares);
      Reflection reflection(as_table(*design_.by_rows), design_.targets, design_.noises);
      if (objective_.has_intercept) reflection.eliminate(design_.roots);
      for (const double down_to : {limit, 0.0}) {
        reflection.reflect_down_to(down_to);
        const DenseMatrix by_rows(view_of(reflection.table())), by_columns = by_rows.transposed();
        adopt(kernel,
              solve_least_norm({by_rows, by_columns, Vector::Zero(rows_), reflection.row_noises()},
                               reflection.targets(), objective_.ridge),
              wide);
        wide.uses_every_row &= !reflection.has_dropped_noise();
        if (wide.fit.is_exact()) break;
      }
    }
    LeastSquaresFit& fit = wide.fit;
    if (fit.basis_coefficients.size() == 0) throw NotFinite();

    if (options.descent) descend_instead(kernel, options, fit);
    fit.spreads = design_.targets.colwise().norm() / design_.roots.norm();
    fit.coefficients = fit.basis_coefficients;
    fit.coefficients.topRows(columns_).array().colwise() *= design_.centring.scale.array();
    fit.coefficients.row(columns_) -=
        design_.centring.shift.transpose().lazyProduct(fit.coefficients.topRows(columns_));
    return wide;
  }

 private:
  // Of the column that, largest first, makes as many as there are rows; or of the last that is not
  // 0.
  double norm_at_rank() const {
    Vector sorted = design_.norms;
    const Index at = std::max<Index>(std::min(rows_, (design_.norms.array() > 0).count()) - 1, 0);
    std::nth_element(sorted.begin(), sorted.begin() + at, sorted.end(), std::greater<>());
    return sorted[at];
  }

  // Checks an answer against the columns as they were given, and keeps it unless it is worse.
  void adopt(const Kernel& kernel, const LeastNorm& found, WideFit& wide) const {
    const Table& coefficients = found.coefficients;
    if (!coefficients.allFinite()) return;
    const Table errors = kernel.to_rows(coefficients) - design_.targets;
    const Table gradient = kernel.to_columns(errors) + objective_.ridge * coefficients;
    const Vector scales = (design_.norms.array().square() + objective_.ridge).sqrt();
    ResidualCheck check;
    for (Index k = 0; k < errors.cols(); ++k) {
      const double cost =
          (errors.col(k).squaredNorm() + objective_.ridge * coefficients.col(k).squaredNorm()) / 2;
      const Residual residual{gradient.col(k), cost,
                              kEpsilon * design_.norms.cwiseProduct(coefficients.col(k)).norm()};
      check.add(residual, scales, design_.noises, design_.targets.col(k).squaredNorm() / 2);
    }
    if (check.gap() > wide.fit.gap) return;
    wide.fit.gap = check.gap();
    wide.fit.has_converged = check.is_acceptable();
    wide.fit.rank = objective_.ridge > 0 ? columns_ : std::max<Index>(found.rank, 0);
    wide.fit.basis_coefficients.resize(columns_ + 1, errors.cols());
    wide.fit.basis_coefficients << coefficients,
        design_.target_means - design_.column_means.transpose().lazyProduct(coefficients);
    wide.uses_every_row = check.is_exact() && found.rank >= (design_.roots.array() > 0).count() -
                                                                objective_.has_intercept;
  }

  // On centred columns the intercept is the mean of y throughout.
  void descend_instead(const Kernel& kernel, const LeastSquaresOptions& options,
                       LeastSquaresFit& fit) {
    const double weight = design_.roots.squaredNorm();
    Problem problem = objective_.on(design_.source);
    problem.factor = 1 / weight;
    problem.penalty.ridge /= weight;
    Vector rates = Vector::Zero(columns_ + 1);
    rates.head(columns_) =
        (design_.norms.array() > 0)
            .select(weight / (design_.norms.array().square() + objective_.ridge), 0);
    Table& theta = fit.basis_coefficients;
    const double minimum = problem.evaluate(theta, Order::value).value;
    if (problem.shape().is_sparse) {  // only the kernel's products centre it
      const auto multiply = [&](const Table& distance) -> Table {
        return (kernel.to_columns(kernel.to_rows(distance)) + objective_.ridge * distance) / weight;
      };
      const Table distance =
          descend_quadratic({multiply, problem.pass_cycles(), theta.topRows(columns_), minimum},
                            rates.head(columns_), options, fit);
      theta.topRows(columns_) += distance;
      theta.bottomRows(1) -= design_.column_means.transpose().lazyProduct(distance);
      return;
    }
    theta.topRows(columns_).setZero();
    descend_to_minimum(
        options, minimum, design_.targets.squaredNorm() / 2 / weight,
        [&](DescentOptions descent) { return descend(problem, rates, std::move(descent), theta); },
        fit);
  }

  const LeastSquaresObjective& objective_;
  const WideDesign design_;
  const Index rows_, columns_;
};

}  // namespace

WideFit fit_wide(const Source& source, const LeastSquaresObjective& objective,
                 const LeastSquaresOptions& options) {
  return WideSolver(source, objective).run(options);
}

}  // namespace vorofit
