#include "vorofit/inference/information.hpp"

#include <cmath>

#include "vorofit/curvature/hessian.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/problem/units.hpp"
#include "vorofit/reductions/scores.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

constexpr double kLeastPart = 1e-5;  // of a dependence's largest term, for a column to be in it
constexpr Index kAlwaysExactNumbers = 5000;

// Of a table with `width` rows for each class: each later class less the first.
Table as_contrasts(const Table& table, Index width) {
  if (table.rows() == width) return evaluated(table);
  Table contrasts = evaluated(table.bottomRows(table.rows() - width));
  for (Index first = 0; first < contrasts.rows(); first += width) {
    contrasts.middleRows(first, width) -= table.topRows(width);
    poll_interrupt();
  }
  return contrasts;
}

}  // namespace

InverseRoot InverseRoot::of(const Cholesky& factor, const Cholesky::Multiply& multiply,
                            const Vector& norms, Index rows) {
  const Indices held = factor.held();
  if (held.empty()) {
    const bool is_plain = factor.amplification() < thresholds.plain_amplification;
    return {is_plain && rows * factor.size() > kAlwaysExactNumbers
                ? factor.inverse_root()
                : factor.exact_inverse_root(multiply),
            is_plain};
  }
  InverseRoot found;
  const Table null = factor.null_space();
  for (Index at = 0; at < size_of(held); ++at) {
    const Vector parts = null.col(at).cwiseAbs().cwiseProduct(norms);
    const double least = kLeastPart * parts.maxCoeff();
    Indices& dependence = found.dependences.emplace_back(1, held[at]);
    for (Index j = 0; j < parts.size(); ++j) {
      if (j != held[at] && parts[j] > least) dependence.push_back(j);
    }
  }
  return found;
}

Vector Information::estimates(Index target) const {
  const Table& theta = predictor.theta;
  if (predictor.loss == Loss::squared) return theta.col(target);
  return as_contrasts(theta.reshaped(), theta.rows());
}

Information logistic_information(const Problem& problem, const Table& theta, bool is_firth) {
  const Point point = problem.evaluate(from_user(problem, theta), Order::hessian);
  if (!std::isfinite(point.value)) throw NotFinite();
  const Index width = problem.width(), columns = width - 1;
  const Hessian hessian(problem, HessianRows::of(problem), point, all_entries(problem));
  const Cholesky factor = hessian.resolved_factor();
  const auto multiply = [&](const Table& directions) { return hessian.multiply(directions); };
  Information found{problem.source,
                    problem.columns->is_transformed()
                        ? problem.columns->transform
                        : Transform{{}, Vector::Zero(columns), Vector::Ones(columns)},
                    problem.predictor(point),
                    InverseRoot::of(factor, multiply, hessian.matrix().diagonal().cwiseSqrt(),
                                    problem.shape().rows),
                    Vector::Constant(1, point.loss),
                    {},
                    factor.log_determinant()};
  found.basis.has_intercept = problem.penalty.has_intercept;
  for (Indices& dependence : found.inverse.dependences) {
    for (Index& unknown : dependence) unknown = hessian.entries()[unknown] % width;
  }
  if (!found.inverse.dependences.empty()) return found;

  Table root = evaluated(Table::Zero(width * problem.lines, factor.size()));
  for (Index j = 0; j < root.cols(); ++j) {
    root(hessian.entries(), j) = found.inverse.root.col(j);
    poll_interrupt();
  }
  Table gradient = point.gradient.reshaped();
  if (is_firth) gradient += problem.source.sum(JeffreysGradient{found.predictor, root}).gradient;
  const Table whitened = inner_products(root, gradient);
  found.inverse.root = as_contrasts(root, width);
  Table optimum = found.estimates(0) - multiply_tables(found.inverse.root, whitened);
  optimum.resize(width, optimum.size() / width);
  found.optimum = Expansion(columns, found.basis).to_user(PreciseTable(optimum)).high;
  return found;
}

}  // namespace vorofit
