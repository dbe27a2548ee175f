#include "vorofit/solvers/descent.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/solvers/eigenvalue.hpp"
#include "vorofit/solvers/quadratic_descent.hpp"

namespace vorofit {
namespace {

// The largest eigenvalue of R (bound on the Hessian) R, for R = diag(sqrt(rates)).
double scaled_curvature_bound(const Objective& objective, const Vector& rates) {
  const Source& source = objective.source;
  const Vector roots = rates.cwiseSqrt();
  const double factor = objective.factor * curvature_bound(objective.loss);
  // Lanczos's method takes some fifty products.
  const bool has_gram =
      objective.gram_cycles(Sum::shared_gram, static_cast<double>(source.shape().rows)) <
          50 * objective.pass_cycles() &&
      objective.width() < 2000;
  const Table gram =
      has_gram ? source.sum(Gram{weights_alone(objective.width() - 1)}).grams : Table();
  return largest_eigenvalue(objective.width(), [&](const Vector& vector) -> Vector {
    const Vector theta = roots.cwiseProduct(vector);
    const Vector product = has_gram ? Vector(gram.selfadjointView<Eigen::Upper>() * theta)
                                    : Vector(source.sum(gram_product(theta)).products);
    return roots.cwiseProduct(factor * product + objective.penalty.squared.cwiseProduct(theta));
  });
}

}  // namespace

void DescentSummary::judge(const std::function<double()>& curvature_bound) {
  bool has_risen = !costs.empty() && !(costs.back() <= (1 + 1e-9) * start_cost);
  for (Index at = std::max<Index>(size_of(costs) - 4 - size_of(costs) / 10, 1); at < size_of(costs);
       ++at) {
    has_risen |= !(costs[at] <= (1 + 1e-9) * costs[at - 1]);
  }
  if (!has_risen) return;
  const double limit = 2 / curvature_bound();
  if (step > limit || !std::isfinite(costs.back())) stable_step = limit;
}

Pace::Pace(const DescentOptions& options, double step_cycles)
    : options_(options), period_(static_cast<Index>(1e6 / step_cycles) + 1) {}

void Pace::tick(Index steps) {
  next_ = steps + period_;
  poll_interrupt();
  if (options_.report) options_.report(steps);
}

DescentSummary descend(const std::function<Point(Table, Sum)>& evaluate, double step_cycles,
                       const Vector& rates, const Vector& corners, const DescentOptions& options,
                       Table& theta) {
  Point point = evaluate(std::move(theta), Sum::gradient);
  if (!std::isfinite(point.value)) throw NotFinite();
  DescentSummary summary{options.step, point.value};
  const Vector lengths = options.step * rates, reaches = lengths.cwiseProduct(corners);
  Pace pace(options, step_cycles);
  for (Index steps = 1; steps <= options.most_steps; ++steps) {
    point.theta -= lengths.asDiagonal() * point.gradient;
    for (Index k = 0; k < point.theta.cols(); ++k) {
      point.theta.col(k) -= point.theta.col(k).cwiseMax(-reaches).cwiseMin(reaches);
    }
    point =
        evaluate(std::move(point.theta), steps < options.most_steps ? Sum::gradient : Sum::loss);
    summary.costs.push_back(point.value);
    if (!std::isfinite(point.value) || point.value <= options.target_cost) break;
    pace.after(steps);
  }
  theta = std::move(point.theta);
  return summary;
}

DescentSummary descend(const Objective& objective, const Vector& rates, DescentOptions options,
                       Table& theta) {
  const auto bound = [&] { return scaled_curvature_bound(objective, rates); };
  if (std::isnan(options.step)) options.step = safe_step(bound());
  DescentSummary summary =
      descend([&](Table at, Sum sum) { return objective.evaluate(std::move(at), sum); },
              objective.pass_cycles(), rates, objective.penalty.absolute, options, theta);
  summary.judge(bound);
  return summary;
}

Objective mean_loss(const Source& source, Loss loss, Index classes) {
  return {source, loss, classes, Penalty::none(source.shape().columns, false),
          1 / static_cast<double>(source.shape().rows)};
}

DescentSummary gradient_descent(const Source& source, Loss loss, const DescentOptions& options,
                                Table& theta) {
  const Objective objective = mean_loss(source, loss, theta.cols());
  if (loss == Loss::squared) {
    if (auto summary = descend_on_gram(objective, options, theta)) return *std::move(summary);
  }
  Vector rates = Vector::Ones(objective.width());
  rates.tail(1).setZero();
  return descend(objective, rates, options, theta);
}

}  // namespace vorofit
