// With A = W^(1/2) (X - means), the answer of least norm is A'u where (A A' + ridge) u = W^(1/2) (y
// - mean).
#include <cmath>

#include "vorofit/objective/survey.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/solvers/least_squares.hpp"
#include "vorofit/solvers/normal_inverse.hpp"

namespace vorofit {
namespace {

constexpr Index kAlwaysNarrow = 64, kAffordablyNarrow = 1500;

Table gathered(const View& view, Index rows) {
  if (view.empty()) return Table::Ones(rows, 1);
  Table padded(round_up(rows, kLanes), view.columns);
  pack(view, {0, rows}, columns_of(padded));
  return padded.topRows(rows);
}

}  // namespace

std::optional<LeastSquaresFit> fit_wide_least_squares(const Source& source,
                                                      const LeastSquaresProblem& problem) {
  const Index rows = source.shape().rows, columns = source.shape().columns;
  const Rows* data = source.dense_matrix() ? &source.rows() : nullptr;
  if (!data || problem.degree > 1 || problem.descent || rows >= columns || columns <= kAlwaysNarrow)
    return std::nullopt;

  const Vector weights = gathered(data->weights, rows), roots = weights.cwiseSqrt();
  if (weights.sum() == 0) throw std::invalid_argument("every row has zero weight");
  Transform centring =
      survey_columns(source, 0, problem.has_intercept ? Centring::all : Centring::none, true)
          .transform;
  if (centring.shift.size() == 0) centring = {{}, Vector::Zero(columns), Vector::Ones(columns)};
  centring.scale.setOnes();
  const std::unique_ptr<Matrix> centred = data->matrix->transformed(centring);
  const Source transposed(Rows{dynamic_cast<const DenseMatrix&>(*centred).transposed().transformed(
      {{}, Vector::Zero(rows), roots})});

  Table targets = gathered(data->targets, rows);
  const Table means =
      weights.transpose().lazyProduct(targets) * (problem.has_intercept / weights.sum());
  targets = roots.asDiagonal() * (targets - means.replicate(rows, 1));
  if (!targets.allFinite()) throw NotFinite();

  // Centring makes the roots of the weights a null vector. Giving it weight changes no solution.
  Table gram = gram_matrix(*transposed.rows().matrix);
  const Vector noise = 4 * kEpsilon * (gram.diagonal().cwiseSqrt() + centring.shift.norm() * roots);
  const Vector filler =
      roots.normalized() * std::sqrt(problem.has_intercept * gram.diagonal().mean());
  gram.noalias() += filler * filler.transpose();
  gram.diagonal().array() += problem.ridge;
  const NormalInverse inverse(gram, noise, [&](const Table& directions) {
    Table theta = Table::Zero(rows + 1, directions.cols());
    theta.topRows(rows) = directions;
    const auto sums = transposed.sum(gram_product(theta, true));
    const Table along = filler.transpose() * directions;
    return NormalInverse::Products{
        sums.products.topRows(rows) + filler * along + problem.ridge * directions,
        sums.inner + along.transpose() * along +
            problem.ridge * directions.transpose() * directions};
  });
  const bool is_doubtful = inverse.rank() < rows || inverse.amplification() > 1e18;
  if (is_doubtful && columns <= kAffordablyNarrow) return std::nullopt;

  const Table& null = inverse.null_space();
  if (null.cols() > 0) targets -= null * project(null, targets);
  Table coefficients = Table::Zero(columns + 1, problem.targets),
        duals = Table::Zero(rows, problem.targets), errors = targets;
  for (double before = kInfinity, size = errors.norm();
       size < before / 4 && size > 4 * kEpsilon * targets.norm();) {
    const Table step = inverse.solve(errors);
    duals += step;
    coefficients.topRows(columns) += multiply(*transposed.rows().matrix, step);
    errors =
        targets - roots.asDiagonal() * multiply(*centred, coefficients) - problem.ridge * duals;
    before = std::exchange(size, errors.norm());
  }
  coefficients.row(columns) = means;
  LeastSquaresFit fit{
      coefficients,
      problem.ridge > 0 ? columns : std::max<Index>(inverse.rank() - problem.has_intercept, 0),
      centring, coefficients};
  fit.coefficients.row(columns) -=
      centring.shift.transpose().lazyProduct(coefficients.topRows(columns));
  return fit;
}

}  // namespace vorofit
