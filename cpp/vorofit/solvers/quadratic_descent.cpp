#include "vorofit/solvers/quadratic_descent.hpp"

#include <cmath>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/problem/row_space.hpp"
#include "vorofit/solvers/eigenvalue.hpp"

namespace vorofit {
namespace {

// v <- v - step * G u, and then u <- momentum u + v, from u = v. The gradient follows this with
// G = X'X / m, and the residuals with G = X X' / m; theta moves by the sum of the u.
class Recurrence {
 public:
  Recurrence(const Table& upper, Index size, double factor, const Vector& start,
             const DescentOptions& options)
      : size_(size),
        stripes_(count_stripes(static_cast<double>(size * size))),
        matrix_(size, size),
        vectors_(4, size),
        momentum_(options.momentum) {
    if (!upper.diagonal().allFinite() || !start.allFinite()) throw NotFinite();
    for (Index j = 0; j < size; ++j) {
      store(matrix_[j] + round_up(size, kLanes) - kLanes, Lanes{});
      std::copy_n(&upper(0, j), j + 1, matrix_[j]);
    }
    mirror_upper(matrix_);
    for (Index line = 0; line < vectors_.count; ++line) fill(vectors_[line], size, 0);
    std::copy_n(start.data(), size, current_);
    std::copy_n(start.data(), size, values_);
    factor_ = factor;
    step_ = std::isnan(options.step) ? safe_step(largest_eigenvalue()) : options.step;
    // Below this, nothing changes any more, and subnormal numbers would be slow.
    negligible_ = 1e-70 * start.squaredNorm();
  }

  double step() const { return step_; }
  double step_cycles() const { return static_cast<double>(30 + size_ * size_ / 8); }
  Vector moved_before_last_step() const { return -step_ * Eigen::Map<const Vector>(total_, size_); }
  Vector moved() const {
    return moved_before_last_step() - step_ * Eigen::Map<const Vector>(last_, size_);
  }

  double largest_eigenvalue() const {
    const Panel lines(2, size_);
    fill(lines[0], size_, 0);
    return vorofit::largest_eigenvalue(size_, [&](const Vector& vector) -> Vector {
      std::copy_n(vector.data(), size_, lines[0]);
      multiply(lines[0], lines[1]);
      return factor_ * Eigen::Map<const Vector>(lines[1], size_);
    });
  }

  // Takes a step from v to v'; returns u . (v + v') and v' . v'.
  VOROFIT_INLINE std::pair<double, double> advance() {
    if (is_at_rest_) return {0, 0};
    double *before = current_, *after = last_;
    // A step of a few columns takes less time than a call to the tiles.
    const bool is_few = size_ <= 2 * kLanes;
    Lanes overlap{}, square{}, speed{};
    for (Index at = 0; at < size_; at += kLanes)
      store(total_ + at, load(total_ + at) + load(after + at));
    if (!is_few) multiply(before, after);
    for (Index at = 0; at < size_; at += kLanes) {
      Lanes product = is_few ? before[0] * load(matrix_[0] + at) : load(after + at);
      for (Index j = 1; is_few && j < size_; ++j)
        product = multiply_add(broadcast(before[j]), load(matrix_[j] + at), product);
      const Lanes moving = load(before + at), old = load(values_ + at),
                  pace = broadcast(-step_ * factor_), next = multiply_add(pace, product, old);
      store(values_ + at, next);
      store(after + at,
            multiply_add(pace, product, multiply_add(broadcast(momentum_), moving, old)));
      overlap = multiply_add(moving, old + next, overlap);
      speed = multiply_add(moving, moving, speed);
      square = multiply_add(next, next, square);
    }
    std::swap(current_, last_);
    is_at_rest_ = sum(square + speed) <= negligible_;
    return {sum(overlap), sum(square)};
  }

 private:
  void multiply(const double* vector, double* product) const {
    fill(product, size_, 0);
    parallel_for(stripes_, [&](Index stripe) {
      const Range own = split(size_, stripe, stripes_, kLanes);
      add_dots({vector, 0, 1}, matrix_.slice(own.begin, own.size()), round_up(size_, kLanes),
               {product + own.begin, 0, 1});
    });
  }

  const Index size_, stripes_;
  const Panel matrix_, vectors_;
  const double momentum_;
  double *current_ = vectors_[0], *last_ = vectors_[1];  // u
  double* const total_ = vectors_[2];                    // of the u before the last
  double* const values_ = vectors_[3];
  double factor_, step_, negligible_;
  bool is_at_rest_ = false;
};

// The expanded quadratic would cancel away a small cost. But one step lowers the cost by exactly
// (step / 2) u . (g + g'), so the true cost at the lowest point plus those drops gives all others.
DescentReport descend_on_gradient(const Problem& problem, const DescentOptions& options,
                                  Table& theta) {
  const Index columns = problem.width() - 1;
  const Point start = problem.evaluate(theta, Order::hessian);
  if (!std::isfinite(start.value)) throw NotFinite();
  Recurrence gradient(start.grams, columns, problem.factor, start.gradient.topRows(columns),
                      options);
  DescentReport run{gradient.step(), start.value, std::vector<double>(options.most_steps)};
  std::vector<double>& costs = run.costs;

  Pace pace(options, gradient.step_cycles());
  Index lowest = 0, steps = 0;
  double above_lowest = 0;
  Table at_lowest = theta, current = theta;
  if (options.keeps_path) run.add_to_path(theta);
  while (steps < options.most_steps) {
    const double drop = costs[steps] = gradient.step() / 2 * gradient.advance().first;
    if (std::isfinite(drop) && (above_lowest -= drop) <= 0) {
      above_lowest = 0;
      lowest = steps + 1;
    } else if (lowest == steps) {
      at_lowest.topRows(columns) = theta.topRows(columns) + gradient.moved_before_last_step();
    }
    if (options.keeps_path) {
      current.topRows(columns) = theta.topRows(columns) + gradient.moved();
      run.add_to_path(current);
    }
    pace.after(++steps);
    if (!std::isfinite(drop)) break;
  }
  costs.resize(steps);
  theta.topRows(columns) += gradient.moved();
  if (lowest == steps) at_lowest = theta;

  const double lowest_cost =
      lowest > 0 ? problem.evaluate(std::move(at_lowest), Order::value).value : start.value;
  double cost = lowest_cost;
  for (Index at = lowest; at-- > 0;) cost += std::exchange(costs[at], cost);
  cost = lowest_cost;
  for (Index at = lowest; at < steps; ++at) costs[at] = cost = std::abs(cost - costs[at]);
  run.judge([&] { return gradient.largest_eigenvalue(); }, options.momentum);
  return run;
}

DescentReport descend_on_residuals(const Source& source, const DescentOptions& options,
                                   Table& theta) {
  const Rows& data = source.rows();
  const Index rows = data.count();
  const double factor = 1 / static_cast<double>(rows);
  const Panel targets(1, rows);
  pack(data.targets, data.selection(), targets);
  const Vector errors = multiply(*data.matrix, theta) - Eigen::Map<const Vector>(targets[0], rows);
  const RowSpace space = RowSpace::of(*source.dense_matrix());
  Recurrence residuals(space.kernel(), rows, factor, errors, options);
  DescentReport run{residuals.step(), factor / 2 * errors.squaredNorm()};
  Pace pace(options, residuals.step_cycles());
  for (Index steps = 1; steps <= options.most_steps; ++steps) {
    run.costs.push_back(factor / 2 * residuals.advance().second);
    if (!std::isfinite(run.costs.back())) break;
    pace.after(steps);
  }
  run.judge([&] { return residuals.largest_eigenvalue(); }, options.momentum);
  if (std::isfinite(run.costs.back())) {
    theta.topRows(source.shape().columns) += space.to_columns(factor * residuals.moved());
  }
  return run;
}

}  // namespace

std::optional<DescentReport> descend_on_gram(const Problem& problem, const DescentOptions& options,
                                             Table& theta) {
  const Shape& shape = problem.source.shape();
  const bool is_wide = problem.source.dense_matrix() && shape.rows < shape.columns;
  const Shape tall =
      is_wide ? Shape{shape.columns, shape.rows, static_cast<double>(shape.rows), false} : shape;
  const auto size = static_cast<double>(tall.columns), rows = static_cast<double>(tall.rows);
  // Choosing the step costs some thirty products.
  const auto products =
      static_cast<double>(options.most_steps + (std::isnan(options.step) ? 30 : 0));
  const double gram_cycles = rows * tall.gram_cycles_per_row() + size * size * (3 + products / 3);
  const bool fits = size * size <= std::max(rows * tall.entries_per_row, 1e6);
  const bool is_remote = problem.source.latency_cycles() > 0;
  // Each theta of a path would take the residuals' route a pass.
  if (options.most_steps == 0 || !fits || (is_wide && options.keeps_path) ||
      (!is_remote && gram_cycles > (products - 1.5) * problem.pass_cycles()))
    return std::nullopt;
  return is_wide ? descend_on_residuals(problem.source, options, theta)
                 : descend_on_gradient(problem, options, theta);
}

}  // namespace vorofit
