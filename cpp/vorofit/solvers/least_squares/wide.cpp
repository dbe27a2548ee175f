#include "vorofit/solvers/least_squares/wide.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/problem/row_space.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/least_norm.hpp"
#include "vorofit/solvers/least_squares/reflection.hpp"

namespace vorofit {

namespace {

// Columns this many times above those that fill the rank take six digits from A A'.
constexpr double kSwampingRatio = 1e3;

Table gathered(const View& view, Index rows) {
  return view.empty() ? Table::Ones(rows, 1) : as_table(DenseMatrix(view));
}

struct LeastNorm {
  Table coefficients;
  Index rank;
};

// `filler` is a null vector of A A', or 0. Giving it weight changes no solution.
LeastNorm solve_least_norm(const RowSpace& space, Table targets, double ridge,
                           const Vector& row_noises, Vector filler) {
  const Index rows = targets.rows();
  const DenseMatrix matrix = space.transposed().transposed();
  Table kernel = space.kernel();
  filler *= std::sqrt(kernel.diagonal().mean());
  kernel.noalias() += filler * filler.transpose();
  kernel.diagonal().array() += ridge;
  const Cholesky factor = Cholesky::resolved(
      kernel,
      [&](const Table& directions) {
        Table padded = Table::Zero(rows + 1, directions.cols());
        padded.topRows(rows) = directions;
        const auto sums =
            gram_product(std::move(padded), true).over({borrowed<Matrix>(space.transposed())});
        const Table along = filler.transpose().lazyProduct(directions);
        return Cholesky::Products{
            sums.products.topRows(rows) + filler.lazyProduct(along) + ridge * directions,
            sums.inner + along.transpose().lazyProduct(along) +
                ridge * inner_products(directions, directions)};
      },
      row_noises);

  const Table null = factor.null_space();
  if (null.cols() > 0) targets -= multiply_tables(null, project(null, targets));
  LeastNorm result{Table::Zero(matrix.shape.columns, targets.cols()), rows - null.cols()};
  Table duals = Table::Zero(rows, targets.cols()), errors = targets;
  for (double before = kInfinity, size = errors.norm();
       size < before / 4 && size > 4 * kEpsilon * targets.norm();) {
    for (Index k = 0; k < errors.cols(); ++k) factor.solve(errors.col(k));
    duals += errors;
    result.coefficients += space.to_columns(errors);
    errors = targets - multiply(matrix, result.coefficients) - ridge * duals;
    before = std::exchange(size, errors.norm());
  }
  return result;
}

class WideSolver {
 public:
  WideSolver(const Source& source, const LeastSquaresObjective& objective)
      : objective_(objective),
        rows_(source.shape().rows),
        columns_(source.shape().columns),
        problem_(objective.on(source)) {
    const Vector weights = gathered(source.rows().weights, rows_);
    if (weights.sum() == 0) throw std::invalid_argument("every row has zero weight");
    roots_ = weights.cwiseSqrt();
    const auto surveyed = std::make_shared<Columns>(Columns::survey(
        source,
        {0, objective.has_intercept ? Centring::all : Centring::none, objective.ridge > 0}));
    // The least norm is in the user's units, so no column is rescaled.
    centring_ = {{}, Vector::Zero(columns_), Vector::Ones(columns_)};
    norms_ = (weights.sum() * surveyed->mean_squares.head(columns_)).cwiseSqrt();
    if (surveyed->is_transformed()) {
      centring_.shift = surveyed->transform.shift;
      norms_.array() /= surveyed->transform.scale.array();
    }
    if (!norms_.cwiseAbs2().allFinite()) throw NotFinite();
    noises_ = 2 * norms_.cwiseProduct(surveyed->noise_shares.head(columns_));
    problem_.source = source.transformed(centring_);

    targets_ = gathered(source.rows().targets, rows_);
    means_ = weights.transpose().lazyProduct(targets_) * (objective.has_intercept / weights.sum());
    targets_ = roots_.asDiagonal() * (targets_ - means_.replicate(rows_, 1));
    if (!targets_.allFinite()) throw NotFinite();
  }

  WideFit run(const LeastSquaresOptions& options) {
    const std::unique_ptr<Matrix> weighted =
        problem_.source.dense_matrix()->transposed().transformed({{}, Vector::Zero(rows_), roots_});
    const RowSpace space(dynamic_cast<const DenseMatrix&>(*weighted));
    const double limit = kSwampingRatio * norm_at_rank();
    WideFit wide{{{}, 0, centring_, {}, kInfinity}, false};
    if (norms_.maxCoeff() <= limit) {
      note(Route::wide_least_squares);
      // Centring makes the roots of the weights a null vector.
      LeastNorm found =
          solve_least_norm(space, targets_, objective_.ridge, noises_.norm() * roots_.normalized(),
                           objective_.has_intercept * roots_.normalized());
      found.rank -= objective_.has_intercept;
      adopt(space, found, wide);
    }
    if (!(wide.fit.gap <= ResidualCheck::kExactGap)) {
      note(Route::reflected_least_squares);
      Reflection reflection(as_table(space.transposed().transposed()), targets_, noises_);
      if (objective_.has_intercept) reflection.eliminate(roots_);
      for (const double down_to : {limit, 0.0}) {
        reflection.reflect_down_to(down_to);
        const RowSpace reflected = RowSpace::of(DenseMatrix(view_of(reflection.table())));
        adopt(space,
              solve_least_norm(reflected, reflection.targets(), objective_.ridge,
                               reflection.row_noises(), Vector::Zero(rows_)),
              wide);
        wide.uses_every_row &= !reflection.has_dropped_noise();
        if (wide.fit.gap <= ResidualCheck::kExactGap) break;
      }
    }
    LeastSquaresFit& fit = wide.fit;
    if (fit.basis_coefficients.size() == 0) throw NotFinite();

    if (options.descent) descend_instead(options, fit);
    fit.coefficients = fit.basis_coefficients;
    fit.coefficients.row(columns_) -=
        centring_.shift.transpose().lazyProduct(fit.coefficients.topRows(columns_));
    return wide;
  }

 private:
  // Of the column that, largest first, makes as many as there are rows; or of the last that is not
  // 0.
  double norm_at_rank() const {
    Vector sorted = norms_;
    const Index at = std::max<Index>(std::min(rows_, (norms_.array() > 0).count()) - 1, 0);
    std::nth_element(sorted.begin(), sorted.begin() + at, sorted.end(), std::greater<>());
    return sorted[at];
  }

  // Checks an answer against the columns as they were given, and keeps it unless it is worse.
  void adopt(const RowSpace& space, const LeastNorm& found, WideFit& wide) const {
    const Table& coefficients = found.coefficients;
    if (!coefficients.allFinite()) return;
    const Table errors = multiply(space.transposed().transposed(), coefficients) - targets_;
    const Table gradient = space.to_columns(errors) + objective_.ridge * coefficients;
    const Vector scales = (norms_.array().square() + objective_.ridge).sqrt();
    ResidualCheck check;
    for (Index k = 0; k < errors.cols(); ++k) {
      const double cost =
          (errors.col(k).squaredNorm() + objective_.ridge * coefficients.col(k).squaredNorm()) / 2;
      const Residual residual{gradient.col(k), cost,
                              kEpsilon * norms_.cwiseProduct(coefficients.col(k)).norm()};
      check.add(residual, scales, noises_, targets_.col(k).squaredNorm() / 2);
    }
    if (check.gap() > wide.fit.gap) return;
    wide.fit.gap = check.gap();
    wide.fit.has_converged = check.is_acceptable();
    wide.fit.rank = objective_.ridge > 0 ? columns_ : std::max<Index>(found.rank, 0);
    wide.fit.basis_coefficients.resize(columns_ + 1, errors.cols());
    wide.fit.basis_coefficients << coefficients, means_;
    wide.uses_every_row =
        check.is_exact() && found.rank >= (roots_.array() > 0).count() - objective_.has_intercept;
  }

  // On centred columns the intercept is the mean of y throughout.
  void descend_instead(const LeastSquaresOptions& options, LeastSquaresFit& fit) {
    const double weight = roots_.squaredNorm();
    problem_.factor = 1 / weight;
    problem_.penalty.ridge /= weight;
    Vector rates = Vector::Zero(columns_ + 1);
    rates.head(columns_) =
        (norms_.array() > 0).select(weight / (norms_.array().square() + objective_.ridge), 0);
    Table& theta = fit.basis_coefficients;
    const double minimum = problem_.evaluate(theta, Order::value).value;
    theta.topRows(columns_).setZero();
    descend_to_minimum(
        options, minimum, targets_.squaredNorm() / 2 / weight,
        [&](DescentOptions descent) { return descend(problem_, rates, std::move(descent), theta); },
        fit);
  }

  const LeastSquaresObjective& objective_;
  const Index rows_, columns_;
  Problem problem_;  // on centred columns
  Transform centring_;
  Vector roots_;           // of the weights
  Vector norms_, noises_;  // of the columns of A
  Table targets_, means_;
};

}  // namespace

WideFit fit_wide(const Source& source, const LeastSquaresObjective& objective,
                 const LeastSquaresOptions& options) {
  return WideSolver(source, objective).run(options);
}

}  // namespace vorofit
