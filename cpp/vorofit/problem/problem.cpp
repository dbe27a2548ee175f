#include "vorofit/problem/problem.hpp"

#include <algorithm>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/precise_columns.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

// A term this large in a score loses three digits if others cancel it.
constexpr double kCancellingTerm = 1e3;

}  // namespace

Indices Problem::cancelling_columns(const Table& theta) const {
  Indices found;
  if (!columns || columns->largest_size * theta.cwiseAbs().maxCoeff() < kCancellingTerm)
    return found;
  const Vector terms = columns->usual_sizes.cwiseProduct(largest_in_rows(theta));
  for (Index j = 0; j + 1 < width(); ++j) {
    if (terms[j] >= kCancellingTerm) found.push_back(j);
  }
  return found;
}

Point Problem::evaluate(Table theta, Order order) const {
  const Indices cancelling = cancelling_columns(theta);
  Predictor predictor{loss, std::move(theta), labels};
  std::set_union(cancelling.begin(), cancelling.end(), always_precise.begin(), always_precise.end(),
                 std::back_inserter(predictor.precise));
  Gram::Result sums;
  if (order == Order::hessian) {
    sums = source.sum(Gram{predictor, exact_weighting(), true});
  } else {
    LossSum request{std::move(predictor), order == Order::gradient};
    sums.loss = source.sum(request);
    predictor = std::move(request.predictor);
  }
  Point point{std::move(predictor.theta),
              0,
              factor * sums.loss.losses.sum(),
              std::move(sums.loss.gradient),
              std::move(sums.grams),
              std::move(predictor.precise),
              sums.loss.curvature};
  point.value = point.loss + penalty.value(point.theta);
  if (order == Order::value) return point;
  if (!point.precise.empty()) note(Route::precise_columns);
  take_precise_rows(sums.loss.precise, point.precise, point.gradient);
  for (Index k = 0; k < lines; ++k) {
    point.gradient.col(k) =
        factor * point.gradient.col(k) + penalty.ridge.cwiseProduct(point.theta.col(k));
  }
  if (!penalty.has_intercept) point.gradient.bottomRows(1).setZero();
  return point;
}

Moments::Result Problem::moments(const Point& point) const {
  Predictor at = predictor(point);
  if (!columns->is_of_all_rows || !at.is_constant()) return source.sum(Moments{std::move(at)});
  const Vector p = at.constant_probabilities().head(lines);
  const Vector totals = total_weight() / factor * p.array() * (1 - p.array());
  return {columns->means * totals.transpose(), columns->mean_squares * totals.transpose()};
}

Problem Problem::on_sample(Index step) const {
  Problem sample = *this;
  sample.source = source.sampled(step);
  sample.factor *= static_cast<double>(shape().rows) / static_cast<double>(sample.shape().rows);
  return sample;
}

double Problem::pass_cycles() const {
  return static_cast<double>(shape().rows) * shape().product_cycles_per_row(lines) +
         static_cast<double>(8 * width() * lines) + 2000 + source.latency_cycles();
}

double Problem::gram_cycles(Index matrices, double rows) const {
  return static_cast<double>(matrices) *
             (rows * shape().gram_cycles_per_row() + static_cast<double>(width() * width())) +
         rows * shape().product_cycles_per_row(lines) + 2000;
}

bool Problem::is_small() const {
  return pass_cycles() - source.latency_cycles() < thresholds.small_pass_cycles;
}

Order Problem::usual_order() const {
  if (source.is_local()) return Order::gradient;
  const double cycles = gram_cycles(exact_weighting().count, static_cast<double>(shape().rows)) +
                        Cholesky::cycles(width() * lines);
  return cycles < 2 * pass_cycles() ? Order::hessian : Order::gradient;
}

Problem mean_loss(const Source& source, Loss loss, Index lines) {
  return {source,
          loss,
          lines,
          Penalty::none(source.shape().columns, false),
          {},
          {},
          1 / static_cast<double>(source.shape().rows)};
}

}  // namespace vorofit
