#include "vorofit/problem/problem.hpp"

#include <algorithm>
#include <numeric>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/reductions/entry_hessian.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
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
  Table blocks;
  if (order == Order::hessian) {
    sums = source.sum(Gram{predictor, exact_weighting(), true});
  } else if (order == Order::stiff_block) {
    EntryHessian::Result found =
        source.sum(EntryHessian{predictor, entries_on(*this, columns->stiff), true});
    sums.loss = std::move(found.loss);
    blocks = std::move(found.hessian);
  } else if (order > Order::gradient) {
    const Weighting by_class{Weighting::classes, 0, lines};
    sums = source.sum(Gram{predictor, order == Order::class_blocks ? by_class : Weighting{}, true});
    blocks.swap(sums.grams);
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
              sums.loss.curvature,
              order,
              std::move(blocks),
              std::move(sums.class_sums)};
  point.value = point.loss + penalty.value(point.theta) + least_value;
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

Table Problem::hessian_times(const Predictor& at, const Table& direction) const {
  Table product = source.sum(HessianProduct{at, direction, exact_weighting()}).products;
  product.array() += direction.array().colwise() * penalty.ridge.array();
  return product;
}

Moments::Result Problem::moments(const Point& point) const {
  Predictor at = predictor(point);
  if (!columns->is_of_all_rows || !(loss == Loss::squared || at.is_constant()))
    return source.sum(Moments{std::move(at)});
  Vector totals = Vector::Constant(lines, total_weight() / factor);
  if (loss != Loss::squared) {
    const Vector p = at.constant_probabilities().head(lines);
    totals.array() *= p.array() * (1 - p.array());
  }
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
  const auto numbers = static_cast<double>(width() * width());
  return static_cast<double>(matrices) *
             (rows * shape().gram_cycles_per_row() + numbers + source.transfer_cycles(numbers)) +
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

Indices entries_on(const Problem& problem, Indices columns, const Point* point) {
  std::sort(columns.begin(), columns.end());
  if (problem.penalty.has_intercept) columns.push_back(problem.width() - 1);
  Indices entries;
  entries.reserve(columns.size() * problem.lines);
  for (Index k = 0; k < problem.lines; ++k) {
    for (const Index j : columns) {
      if (!point || problem.penalty.lasso[j] == 0 || point->theta(j, k) != 0)
        entries.push_back(j + k * problem.width());
    }
  }
  return entries;
}

Indices all_entries(const Problem& problem) {
  Indices columns(problem.shape().columns);
  std::iota(columns.begin(), columns.end(), 0);
  return entries_on(problem, std::move(columns));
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
