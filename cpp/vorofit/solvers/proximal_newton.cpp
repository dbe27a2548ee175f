#include "vorofit/solvers/proximal_newton.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/line_search.hpp"

namespace vorofit {

using namespace tuning;

ProximalNewton::ProximalNewton(const Problem& problem, Point& point, bool is_thorough)
    : Solver(problem, point), is_thorough_(is_thorough) {
  if (point.gradient.size() == 0) point = problem.evaluate(std::move(point.theta));
  if (!std::isfinite(point.value)) throw NotFinite();
}

bool ProximalNewton::polishes() const {
  return problem_.is_small() && (point_.theta.array() != 0).count() < kMostPolishedEntries;
}

bool ProximalNewton::may_be_nearly_dependent() const {
  return is_thorough_ || !point_.precise.empty() || !problem_.columns->stiff.empty();
}

Gaps ProximalNewton::plan(const Gaps&) {
  const double forecast = forecast_(point_) + (problem_.columns->stiff.empty() ? 0 : distance_);
  const double by_hint = hessian_ ? bound_by(*hessian_, distance_) : kInfinity;
  prefers_hint_ = by_hint < forecast;
  const double by_full_step = is_thorough_ && distance_ < kFullStepGap ? distance_ : kInfinity;
  return {std::min(distance_, forecast), std::min({by_hint, by_full_step, forecast})};
}

Indices ProximalNewton::choose_entries() const {
  const Penalty& penalty = problem_.penalty;
  Indices entries;
  std::vector<std::pair<double, Index>> candidates;
  for (Index k = 0; k < problem_.lines; ++k) {
    for (Index j = 0; j < penalty.rows(); ++j) {
      const Index entry = j + k * problem_.width();
      if (point_.theta(entry) != 0 || penalty.lasso[j] == 0) {
        entries.push_back(entry);
      } else if (const double excess = penalty.pull(j, point_.gradient(entry)) - penalty.lasso[j];
                 excess > 0) {
        // Minus the decrease that the entry promises on its own.
        candidates.emplace_back(-excess * excess / (problem_.columns->mean_squares[j] + 1e-300),
                                entry);
      }
    }
  }
  const Index entering = std::min(size_of(candidates), std::max(kLeastEntering, size_of(entries)));
  std::nth_element(candidates.begin(), candidates.begin() + entering, candidates.end());
  for (Index at = 0; at < entering; ++at) entries.push_back(candidates[at].second);
  std::sort(entries.end() - entering, entries.end());
  std::inplace_merge(entries.begin(), entries.end() - entering, entries.end());
  return entries;
}

bool ProximalNewton::can_copy_columns(const Indices& entries) const {
  const Shape& shape = problem_.shape();
  const auto rows = static_cast<double>(shape.rows);
  const double copied =
      shape.is_sparse ? 0 : static_cast<double>(std::min(size_of(entries), shape.columns));
  const double bytes = 8 * rows * (copied + 5 * static_cast<double>(problem_.lines));
  return problem_.source.is_local() && shape.rows <= std::numeric_limits<std::int32_t>::max() &&
         bytes <= thresholds.column_copy_bytes;
}

double ProximalNewton::sweep_cycles(const Indices& entries) const {
  if (!can_copy_columns(entries)) return problem_.pass_cycles();
  const Shape& shape = problem_.shape();
  const auto rows = static_cast<double>(shape.rows), count = static_cast<double>(size_of(entries));
  if (!shape.is_sparse) return kCyclesPerSweptDenseNumber * rows * count;
  // Columns in use are fuller than the others.
  const double share = std::sqrt(count / static_cast<double>(shape.columns * problem_.lines));
  return kCyclesPerSweptNumber * rows * static_cast<double>(problem_.lines) *
         (1 + share * shape.entries_per_row);
}

void ProximalNewton::choose_hessian(const Indices& entries) {
  if (is_reusable_) {
    // Apart from the intercept that softmax leaves out.
    const Indices& known = hessian_->entries();
    const auto is_known = [&](Index entry) {
      return problem_.penalty.lasso[entry % problem_.width()] == 0 ||
             std::binary_search(known.begin(), known.end(), entry);
    };
    if (std::all_of(entries.begin(), entries.end(), is_known)) return;
  }
  hessian_.reset();
  const Index size = size_of(entries);
  if (size > thresholds.exact_entries) return;
  const auto all_rows = static_cast<double>(problem_.shape().rows);
  const double few_rows = thresholds.sample_scale *
                          (kProximalRowsPerEntry * static_cast<double>(size) + kLeastSampleRows);
  const double of_all = Hessian::cycles(problem_, point_, entries, all_rows);
  const bool may_draw =
      !is_thorough_ && problem_.source.is_local() && few_rows < kUsefulDrawShare * all_rows &&
      of_all > thresholds.sample_scale * kLeastPassesToDraw * problem_.pass_cycles();
  const double cycles =
      (may_draw ? of_all * few_rows / all_rows : of_all) + kFactorsPerStep * Cholesky::cycles(size);
  const double without =
      std::max(distance_ < kNearlySolved ? kUsualSweepsWhenNear : kUsualSweeps, last_sweeps_) *
          sweep_cycles(entries) +
      problem_.pass_cycles();
  if (!is_thorough_ && thresholds.hessian_price * cycles > kFreeHessianCycles + without) return;
  hessian_.emplace(
      problem_,
      may_draw ? HessianRows::drawn(problem_, point_, few_rows)[0] : HessianRows::of(problem_),
      point_, entries, softening_.value());
  matrix_ = hessian_->matrix();
  matrix_.diagonal() = matrix_.diagonal().cwiseMax(floors(hessian_->entries()));
  mirror_upper(columns_of(matrix_));
}

// A raised diagonal would hide the direction between nearly dependent columns.
Vector ProximalNewton::floors(const Indices& entries) const {
  const Index width = problem_.width();
  if (may_be_nearly_dependent()) return Vector::Zero(size_of(entries));
  return Vector::NullaryExpr(size_of(entries), [&](Index at) {
    return floor_share_ *
           least_curvature(problem_, point_, entries[at] % width, entries[at] / width);
  });
}

// A dependent entry gets a little curvature, so that the lasso pulls it until some entry is 0, and
// rounding does not throw it much further. A mere constraint has no pull, so there it is held.
Cholesky ProximalNewton::resolved_factor(const Hessian& hessian) const {
  Cholesky factor = hessian.resolved_factor();
  if (!problem_.penalty.only_constrains()) factor.raise_pivots(kLeastLassoPivot);
  return factor;
}

Vector ProximalNewton::solve_on_hessian() const {
  note(Route::lasso_on_hessian);
  const Indices& entries = hessian_->entries();
  const bool is_plain = !may_be_nearly_dependent();

  // A matrix hides small directions from its products too.
  const std::unique_ptr<Quadratic> quadratic =
      is_plain ? quadratic_of_matrix(matrix_) : quadratic_of_hessian(*hessian_);
  Lasso lasso(problem_, point_, entries, *quadratic);
  if (is_plain) {
    lasso.solve_directly([&](const Indices& positions) {
      return Cholesky::with_jitter(matrix_(positions, positions));
    });
  } else {
    lasso.solve_by_active_set(
        [&](const Indices& positions) { return resolved_factor(hessian_->restricted(positions)); });
  }
  return lasso.step();
}

// The Hessian of those entries whose columns may be nearly dependent.
std::optional<Hessian> ProximalNewton::block_hessian(const Indices& entries) const {
  Indices columns =
      is_thorough_ ? problem_.columns->largest(kMostBlockColumns) : problem_.columns->stiff;
  for (const Index j : problem_.cancelling_columns(point_.theta)) {
    if (size_of(columns) < kMostBlockColumns &&
        std::find(columns.begin(), columns.end(), j) == columns.end())
      columns.push_back(j);
  }
  if (columns.empty()) return std::nullopt;
  note(Route::stiff_block);
  const Indices on_columns = entries_on(problem_, columns);
  Indices in_block;
  std::set_intersection(on_columns.begin(), on_columns.end(), entries.begin(), entries.end(),
                        std::back_inserter(in_block));
  return Hessian(problem_, HessianRows::of(problem_), point_, in_block, softening_.value());
}

Vector ProximalNewton::solve_without_hessian(Indices& entries) {
  const std::optional<Hessian> of_block = block_hessian(entries);
  // The free intercepts of softmax could drift together without end, so one stays.
  for (Index k = problem_.lines;
       k-- > 0 && problem_.lines > 1 && problem_.penalty.has_free_intercept();) {
    const Index entry = (k + 1) * problem_.width() - 1;
    const Vector& shares = problem_.columns->class_shares;
    if (of_block ? std::binary_search(of_block->entries().begin(), of_block->entries().end(), entry)
                 : shares[k] < shares.maxCoeff())
      continue;
    entries.erase(std::lower_bound(entries.begin(), entries.end(), entry));
    break;
  }
  Indices block;
  for (Index at = 0; of_block && at < size_of(of_block->entries()); ++at)
    block.push_back(std::lower_bound(entries.begin(), entries.end(), of_block->entries()[at]) -
                    entries.begin());

  Predictor predictor = problem_.predictor(point_);
  predictor.softening = softening_.value();
  const bool copies = can_copy_columns(entries);
  note(copies ? Route::lasso_on_columns : Route::lasso_on_products);
  if (copies && problem_.shape().is_sparse && !by_column_)
    by_column_ = dynamic_cast<const SparseMatrix&>(*problem_.source.rows().matrix).transposed();
  const std::unique_ptr<Quadratic> quadratic =
      copies ? quadratic_of_columns(problem_, predictor, entries, floors(entries), by_column_.get())
             : quadratic_of_products(problem_, predictor, entries);
  Lasso lasso(problem_, point_, entries, *quadratic);
  lasso.solve_iteratively(forcing_term(promise_ / point_.value), block, [&](Indices positions) {
    for (Index& at : positions)
      at = std::lower_bound(block.begin(), block.end(), at) - block.begin();
    return resolved_factor(of_block->restricted(positions));
  });
  last_sweeps_ = static_cast<double>(lasso.products());
  return lasso.step();
}

void ProximalNewton::update_matrix(const Point& next) {
  const Vector step = (next.theta - point_.theta).reshaped()(hessian_->entries());
  const Vector change = (next.gradient - point_.gradient).reshaped()(hessian_->entries());
  const Vector product = matrix_.lazyProduct(step);
  is_reusable_ = change.dot(step) > 0 && product.dot(step) > 0;
  if (!is_reusable_) return;
  const Vector added = change / std::sqrt(change.dot(step)),
               taken = product / std::sqrt(product.dot(step));
  for (Index at = 0; at < step.size(); ++at)
    matrix_.col(at) += added[at] * added - taken[at] * taken;
}

// The loss ignores a shift common to all classes. In a large column, the Hessian's rounding hides
// what the penalty gains by one.
void ProximalNewton::shift_to_least_penalty() {
  for (Index j = 0; j < problem_.penalty.rows(); ++j) {
    const Vector next = point_.theta.row(j) + direction_.row(j);
    if (const double shift = problem_.penalty.best_shift(j, next); shift != 0)
      direction_.row(j) = (next.array() - shift).matrix().transpose() - point_.theta.row(j);
  }
}

bool ProximalNewton::step() {
  iterations_ += kIterationsPerProximalStep;
  Indices entries = choose_entries();
  if (entries.empty()) return false;
  choose_hessian(entries);
  if (hessian_) entries = hessian_->entries();
  const Vector changes = hessian_ ? solve_on_hessian() : solve_without_hessian(entries);
  direction_.setZero(problem_.width(), problem_.lines);
  direction_.reshaped()(entries) = changes;
  if (is_thorough_ && problem_.lines > 1) {
    shift_to_least_penalty();
    entries = all_entries(problem_);
  }
  double promise = 0;
  for (const Index entry : entries) {
    promise -= problem_.penalty.linear_change(entry % problem_.width(), point_.theta(entry),
                                              point_.gradient(entry), direction_(entry));
  }

  std::optional<Step> step = search_line(problem_, point_, direction_, -promise);
  const bool could_soften =
      softening_.can_rise() && (is_thorough_ || promise > kValueNoise * point_.value);
  softening_.learn(problem_, point_, step ? step->length : 0,
                   step ? point_.value - step->point.value : 0);
  is_reusable_ = false;
  if (!step) return could_soften;

  // The next step will promise less than this one by as much again.
  const double shrinkage = std::min(promise / std::exchange(promise_, promise), 1.0);
  const bool is_full = step->length == 1;
  const double kept = (point_.value - step->point.value) / promise;
  floor_share_ = kept < kRashShare ? std::clamp(floor_share_ * kFloorFactor, 1.0, kMostFloorShare)
                 : kept > kTimidShare ? floor_share_ / kFloorFactor
                                      : floor_share_;
  distance_ = promise / point_.value * (is_full && shrinkage > 0 ? shrinkage : 1);
  if (hessian_ && is_full && shrinkage < kReuseShrinkage && !may_be_nearly_dependent() &&
      hessian_->anchor().softening == 0 &&
      Hessian::cycles(problem_, point_, entries, static_cast<double>(problem_.shape().rows)) >
          kLeastPassesToReuse * problem_.pass_cycles())
    update_matrix(step->point);
  const Index idle_steps = move_to(std::move(step->point), promise);
  return is_thorough_ ? idle_steps < kIdleThoroughSteps
                      : idle_steps < kIdleNewtonSteps && iterations_ < kMostQuickIterations;
}

}  // namespace vorofit
