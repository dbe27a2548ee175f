#include "vorofit/problem/units.hpp"

#include "vorofit/problem/expansion.hpp"

namespace vorofit {

UserCoefficients to_user(const Problem& problem, const Table& theta) {
  const Index last = theta.rows() - 1;
  const bool is_centred = problem.loss == Loss::softmax && problem.penalty.has_free_intercept();
  if (!is_centred && !problem.columns->is_transformed()) return {theta, Vector::Zero(theta.cols())};
  PreciseTable exact(theta);
  if (problem.columns->is_transformed())
    exact = Expansion(problem.shape().columns, problem.columns->transform).to_user(exact);
  if (is_centred) {
    const double mean = exact.high.row(last).mean();
    for (Index k = 0; k < theta.cols(); ++k) exact.add(last, k, {-mean, 0});
  }
  return {std::move(exact.high), -exact.low.row(last).transpose()};
}

Table from_user(const Problem& problem, Table theta) {
  if (!problem.columns->is_transformed()) return theta;
  const Transform& transform = problem.columns->transform;
  auto coefficients = theta.topRows(theta.rows() - 1);
  theta.bottomRows(1) += transform.shift.transpose().lazyProduct(coefficients);
  coefficients.array().colwise() /= transform.scale.array();
  return theta;
}

}  // namespace vorofit
