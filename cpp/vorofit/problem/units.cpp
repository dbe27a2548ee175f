#include "vorofit/problem/units.hpp"

#include "vorofit/problem/expansion.hpp"

namespace vorofit {

UserCoefficients to_user(const Problem& problem, const Table& theta) {
  const Index last = theta.rows() - 1;
  const bool is_centred = problem.loss == Loss::softmax && problem.penalty.has_free_intercept();
  const Labels& labels = problem.labels;
  if (!is_centred && !problem.columns->is_transformed() && labels.target < 0)
    return {theta, Vector::Zero(theta.cols())};
  PreciseTable exact(theta);
  if (problem.columns->is_transformed())
    exact = Expansion(problem.shape().columns, problem.columns->transform).to_user(exact);
  if (is_centred) {
    const double mean = exact.high.row(last).mean();
    for (Index k = 0; k < theta.cols(); ++k) exact.add(last, k, {-mean, 0});
  }
  for (Index k = 0; k < theta.cols(); ++k) exact.add(last, k, {labels.centre * labels.scale, 0});
  return {exact.high / labels.scale, -exact.low.row(last).transpose()};
}

Vector penalty_units(const Columns& columns, const Vector& deviations) {
  const Index count = columns.means.size() - 1;
  Vector units = Vector::Ones(count + 1);
  if (columns.is_transformed()) units.head(count) = columns.transform.scale;
  units.head(deviations.size()).array() *= deviations.array();
  units[count] = 0;
  return units;
}

Table from_user(const Problem& problem, Table theta) {
  theta.bottomRows(1).array() -= problem.labels.centre;
  theta *= problem.labels.scale;
  if (!problem.columns->is_transformed()) return theta;
  const Transform& transform = problem.columns->transform;
  auto coefficients = theta.topRows(theta.rows() - 1);
  theta.bottomRows(1) += transform.shift.transpose().lazyProduct(coefficients);
  coefficients.array().colwise() /= transform.scale.array();
  return theta;
}

}  // namespace vorofit
