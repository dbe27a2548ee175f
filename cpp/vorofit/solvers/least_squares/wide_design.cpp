#include "vorofit/solvers/least_squares/wide_design.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/sparse.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

std::unique_ptr<Matrix> transposed(const Matrix& matrix) {
  if (matrix.shape.is_sparse) return dynamic_cast<const SparseMatrix&>(matrix).transposed();
  return std::make_unique<DenseMatrix>(dynamic_cast<const DenseMatrix&>(matrix).transposed());
}

}  // namespace

Table Kernel::centred(Table table) const {
  for (Index k = 0; k < table.cols(); ++k) table.col(k) -= unit.dot(table.col(k)) * unit;
  return table;
}

Table Kernel::to_columns(const Table& of_rows) const {
  return multiply(by_columns, centred(of_rows));
}

Table Kernel::to_rows(const Table& of_columns) const {
  return centred(multiply(by_rows, of_columns));
}

Cholesky Kernel::factor(double ridge) const {
  const Index rows = unit.size();
  Table matrix = kept && kept->size() > 0 ? *kept : gram_matrix(by_columns);
  if (kept && kept->size() == 0) *kept = matrix;
  const double filler = matrix.diagonal().mean();
  Vector along = matrix.selfadjointView<Eigen::Upper>() * unit;
  along -= (along.dot(unit) + filler) / 2 * unit;
  matrix.selfadjointView<Eigen::Upper>().rankUpdate(unit, along, -1);
  matrix.diagonal().array() += ridge;
  return Cholesky::resolved(
      matrix,
      [&](const Table& directions) {
        Table padded = Table::Zero(rows + 1, directions.cols());
        padded.topRows(rows) = centred(directions);
        const auto sums = gram_product(std::move(padded), true).over({borrowed(by_columns)});
        const Table shares = unit.transpose().lazyProduct(directions);
        return Cholesky::Products{centred(sums.products.topRows(rows)) +
                                      filler * unit.lazyProduct(shares) + ridge * directions,
                                  sums.inner + filler * shares.transpose().lazyProduct(shares) +
                                      ridge * inner_products(directions, directions)};
      },
      row_noises);
}

Table Kernel::dependences(const Cholesky& of_ridge, double ridge) const {
  if (ridge == 0 || of_ridge.amplification() < thresholds.plain_amplification)
    return of_ridge.null_space();
  const Cholesky plain = factor(0);
  return plain.cleaned(plain.null_space(), row_noises);
}

WideDesign::WideDesign(const Source& given, const LeastSquaresObjective& objective)
    : source(given), has_intercept(objective.has_intercept) {
  const Index rows = given.shape().rows, columns = given.shape().columns;
  const Vector weights = given.weights();
  const double weight = weights.sum();
  require_weight(weight);
  roots = weights.cwiseSqrt();
  const Centring how = !has_intercept            ? Centring::none
                       : given.shape().is_sparse ? Centring::where_needed
                                                 : Centring::all;
  const Columns surveyed =
      Columns::survey(given, {0, how, objective.ridge > 0 && !objective.standardizes});
  // The ridge and the least norm are in the user's units, whatever scales the survey chose.
  centring = {{}, Vector::Zero(columns), Vector::Ones(columns)};
  if (objective.ridge > 0 && objective.deviations.size() > 0)
    centring.scale = objective.deviations.head(columns).cwiseInverse();
  Vector units = centring.scale;
  if (surveyed.is_transformed()) {
    centring.shift = surveyed.transform.shift;
    units.array() /= surveyed.transform.scale.array();
  }
  const Vector means = has_intercept * surveyed.means.head(columns),
               squares = weight * surveyed.mean_squares.head(columns);
  column_means = means.cwiseProduct(units);
  norms = (squares - weight * means.cwiseAbs2()).cwiseMax(0).cwiseSqrt().cwiseProduct(units);
  if (!norms.cwiseAbs2().allFinite()) throw NotFinite();
  noises =
      2 * squares.cwiseSqrt().cwiseProduct(units).cwiseProduct(surveyed.noise_shares.head(columns));
  source = given.transformed(centring);
  by_columns = transposed(*source.rows().matrix)->transformed({{}, Vector::Zero(rows), roots});
  by_rows = transposed(*by_columns);

  targets = as_table(DenseMatrix(given.rows().targets));
  target_means = weights.transpose().lazyProduct(targets) * (has_intercept / weight);
  targets = roots.asDiagonal() * (targets - target_means.replicate(rows, 1));
  if (!targets.allFinite()) throw NotFinite();
}

// Centring makes the roots of the weights a null vector.
Kernel WideDesign::kernel(Table* kept) const {
  return {*by_rows, *by_columns, has_intercept * roots.normalized(),
          noises.norm() * roots.normalized(), kept};
}

}  // namespace vorofit
