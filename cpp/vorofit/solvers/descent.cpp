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
double scaled_curvature_bound(const Problem& problem, const Vector& rates) {
  const Source& source = problem.source;
  const Vector roots = rates.cwiseSqrt();
  const double factor = problem.factor * curvature_bound(problem.loss);
  // Lanczos's method takes some fifty products.
  const bool has_gram = problem.gram_cycles(1, static_cast<double>(source.shape().rows)) <
                            50 * problem.pass_cycles() &&
                        problem.width() < 2000;
  const Table gram =
      has_gram ? source.sum(Gram{weights_alone(problem.width() - 1)}).grams : Table();
  return largest_eigenvalue(problem.width(), [&](const Vector& vector) -> Vector {
    const Vector theta = roots.cwiseProduct(vector);
    const Vector product = has_gram ? Vector(gram.selfadjointView<Eigen::Upper>() * theta)
                                    : Vector(source.sum(gram_product(theta)).products);
    return roots.cwiseProduct(factor * product + problem.penalty.ridge.cwiseProduct(theta));
  });
}

}  // namespace

void DescentReport::judge(const std::function<double()>& curvature_bound, double momentum) {
  bool has_risen = !costs.empty() && !(costs.back() <= (1 + 1e-9) * start_cost);
  // Momentum makes the cost swing, so a rise then has to pass the swings before it.
  const Index last = std::max<Index>(size_of(costs) - 4 - size_of(costs) / 10, 1);
  double before = -kInfinity;
  for (Index at = momentum > 0 ? last / 2 : last - 1; at < size_of(costs); ++at) {
    has_risen |= at >= last && !(costs[at] <= (1 + 1e-9) * before);
    before = momentum > 0 ? std::max(before, costs[at]) : costs[at];
  }
  if (!has_risen) return;
  const double limit = 2 * (1 + momentum) / curvature_bound();
  if (step > limit || !std::isfinite(costs.back())) stable_step = limit;
}

Pace::Pace(const DescentOptions& options, double step_cycles)
    : options_(options), period_(static_cast<Index>(1e6 / step_cycles) + 1) {}

void Pace::tick(Index steps) {
  next_ = steps + period_;
  poll_interrupt();
  if (options_.report) options_.report(steps);
}

DescentReport descend(const std::function<Point(Table, Order)>& evaluate, double step_cycles,
                      const Vector& rates, const Vector& lassos, const DescentOptions& options,
                      Table& theta) {
  Point point = evaluate(std::move(theta), Order::gradient);
  if (!std::isfinite(point.value)) throw NotFinite();
  DescentReport run{options.step, point.value};
  const Vector lengths = options.step * rates, reaches = lengths.cwiseProduct(lassos);
  Pace pace(options, step_cycles);
  Table velocity = Table::Zero(point.theta.rows(), point.theta.cols());
  if (options.keeps_path) run.add_to_path(point.theta);
  for (Index steps = 1; steps <= options.most_steps; ++steps) {
    velocity = options.momentum * velocity - lengths.asDiagonal() * point.gradient;
    point.theta += velocity;
    for (Index k = 0; k < point.theta.cols(); ++k) {
      point.theta.col(k) -= point.theta.col(k).cwiseMax(-reaches).cwiseMin(reaches);
    }
    point = evaluate(std::move(point.theta),
                     steps < options.most_steps ? Order::gradient : Order::value);
    run.costs.push_back(point.value);
    if (options.keeps_path) run.add_to_path(point.theta);
    if (!std::isfinite(point.value) || point.value <= options.target_cost) break;
    pace.after(steps);
  }
  theta = std::move(point.theta);
  return run;
}

DescentReport descend(const Problem& problem, const Vector& rates, DescentOptions options,
                      Table& theta) {
  const auto bound = [&] { return scaled_curvature_bound(problem, rates); };
  if (std::isnan(options.step)) options.step = safe_step(bound());
  DescentReport run =
      descend([&](Table at, Order order) { return problem.evaluate(std::move(at), order); },
              problem.pass_cycles(), rates, problem.penalty.lasso, options, theta);
  run.judge(bound, options.momentum);
  return run;
}

DescentReport gradient_descent(const Source& source, Loss loss, const DescentOptions& options,
                               Table& theta) {
  const Problem problem = mean_loss(source, loss, theta.cols());
  if (loss == Loss::squared) {
    if (auto run = descend_on_gram(problem, options, theta)) return *std::move(run);
  }
  Vector rates = Vector::Ones(problem.width());
  rates.tail(1).setZero();
  return descend(problem, rates, options, theta);
}

}  // namespace vorofit
