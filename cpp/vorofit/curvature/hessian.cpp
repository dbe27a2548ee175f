#include "vorofit/curvature/hessian.hpp"

#include <algorithm>
#include <numeric>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/entry_hessian.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/importance.hpp"
#include "vorofit/reductions/moments.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

constexpr Index kMostCopiedColumns = 64;  // of a sparse X

// Gram matrices of a few columns give the Hessian only if the other coefficients are 0.
Indices columns_in_use(const Table& theta, const Indices& entries) {
  Vector uses = largest_in_rows(theta);
  for (const Index entry : entries) uses[entry % theta.rows()] = 1;
  Indices columns;
  for (Index j = 0; j + 1 < theta.rows(); ++j) {
    if (uses[j] != 0) columns.push_back(j);
  }
  if (columns.empty()) columns.push_back(0);
  return columns;
}

double cycles_by_grams(const Problem& problem, const Indices& columns, Index entries, double rows) {
  Shape shape = problem.shape();
  const auto width = static_cast<double>(size_of(columns) + 1);
  shape.entries_per_row = width - 1;
  if (shape.is_sparse) {
    // A column's share of entries that are not 0 is about mean^2 / mean square.
    const Columns& all = *problem.columns;
    const double entries_per_row =
        (all.means(columns).array().square() / (all.mean_squares(columns).array() + 1e-300)).sum();
    shape.entries_per_row =
        std::clamp(entries_per_row,
                   problem.shape().entries_per_row * width / static_cast<double>(problem.width()),
                   problem.shape().entries_per_row);
  }
  const auto matrices = static_cast<double>(problem.exact_weighting().count);
  // No more memory than a few times the Hessian's own.
  if (matrices * width * width > 4 * static_cast<double>(entries * entries) + 4e6) return kInfinity;
  const double reading =
      (shape.is_sparse ? problem.shape() : shape).product_cycles_per_row(problem.lines);
  return matrices * (rows * shape.gram_cycles_per_row() + 2 * width * width) + rows * reading;
}

double cycles_by_entries(const Problem& problem, Index entries, double rows) {
  return rows * (EntryHessian::cycles_per_row(entries, problem.lines) +
                 problem.shape().product_cycles_per_row(problem.lines));
}

}  // namespace

std::vector<HessianRows> HessianRows::drawn(const Problem& problem, const Point& point,
                                            double count, Index samples) {
  note(Route::sampled_hessian);
  const Index last = problem.width() - 1;
  const Predictor predictor = problem.predictor(point);
  // Leverage is measured against the curvature here: heavy rows may all be saturated by now.
  // A column that a sample of the rows misses gets more leverage, not less.
  constexpr Index kMomentRows = 2000, kMostStep = 8;
  const Index step =
      predictor.is_constant() ? 1 : std::min(problem.shape().rows / kMomentRows, kMostStep);
  const Table squares = step > 1 ? static_cast<double>(step) *
                                       problem.source.sampled(step).sum(Moments{predictor}).squares
                                 : problem.moments(point).squares;
  const Vector of_classes = squares.row(last),
               of_columns = squares.rowwise().sum() + problem.penalty.ridge / problem.factor;
  const double share = count * static_cast<double>(samples) / static_cast<double>(squares.size());
  const ImportanceDraw draw{
      predictor, share / (of_classes.array() + 1e-6 * of_classes.mean() + 1e-250),
      (of_classes.sum() / (of_columns.head(last).array() + 1e-250)).min(1e250), samples};
  std::vector<HessianRows> result;
  for (Sample& sample : draw.over(problem.source.rows()))
    result.push_back({problem.source.sampled(std::move(sample)), problem.factor});
  return result;
}

Hessian::Hessian(const Problem& problem, HessianRows rows, const Point& point, Indices entries,
                 double softening)
    : problem_(problem),
      rows_(std::move(rows)),
      anchor_{problem.loss, point.theta, problem.labels, point.precise, softening},
      weighting_(problem.exact_weighting()),
      removes_common_shift_(problem.lines > 1 && problem.penalty.is_smooth()),
      entries_(std::move(entries)) {
  const Index size = size_of(entries_);
  if (size == 0) return;
  const bool came_along = point.grams.size() > 0 && softening == 0;
  if (problem.gram && !rows_.source.is_sample()) {
    matrix_ = (*problem.gram)(entries_, entries_);
  } else if (problem.lines == 1 && entries_[0] == problem.width() - 1 &&
             point.intercept_curvature > 0 && softening == 0 && !rows_.source.is_sample()) {
    matrix_ = Table::Constant(1, 1, point.intercept_curvature);
  } else if (came_along || size == problem.penalty.rows() * problem.lines) {
    sum_by_grams(point, {});
  } else if (has_come_along(point) ||
             (problem.penalty.is_smooth() &&
              cycles_by_entries(problem, size, 1) <
                  2 * problem.shape().product_cycles_per_row(problem.lines))) {
    sum_by_entries(point);
  } else {
    const Indices columns = columns_in_use(point.theta, entries_);
    const auto count = static_cast<double>(rows_.source.shape().rows);
    cycles_by_grams(problem, columns, size, count) < cycles_by_entries(problem, size, count)
        ? sum_by_grams(point, size_of(columns) < problem.shape().columns ? columns : Indices())
        : sum_by_entries(point);
  }
  add_ridge();
}

Hessian::Hessian(const Problem& problem, HessianRows rows, const Point& point, Weighting weighting,
                 Table gram)
    : problem_(problem),
      rows_(std::move(rows)),
      anchor_(problem.predictor(point)),
      weighting_(weighting),
      removes_common_shift_(false),
      entries_(problem.penalty.rows()),
      matrix_(std::move(gram)) {
  std::iota(entries_.begin(), entries_.end(), 0);
  matrix_.conservativeResize(size_of(entries_), size_of(entries_));
  add_ridge();
}

Hessian::Hessian(const Hessian& whole, const Indices& positions)
    : problem_(whole.problem_),
      rows_(whole.rows_),
      anchor_(whole.anchor_),
      weighting_(whole.weighting_),
      removes_common_shift_(whole.removes_common_shift_),
      matrix_(whole.matrix_(positions, positions)) {
  for (const Index at : positions) entries_.push_back(whole.entries_[at]);
}

Hessian Hessian::restricted(const Indices& positions) const { return {*this, positions}; }

double Hessian::cycles(const Problem& problem, const Point& point, const Indices& entries,
                       double rows) {
  if (point.grams.size() > 0 || problem.gram) return 0;
  const Index size = size_of(entries);
  return std::min(cycles_by_grams(problem, columns_in_use(point.theta, entries), size, rows),
                  cycles_by_entries(problem, size, rows)) +
         problem.source.latency_cycles();
}

bool Hessian::has_come_along(const Point& point) const {
  return point.order == Order::stiff_block && !rows_.source.is_sample() && anchor_.softening == 0 &&
         entries_ == entries_on(problem_, problem_.columns->stiff);
}

// Holding the class with the most curvature fixed removes the freedom of a common shift.
void Hessian::leave_out_reference(const Vector& class_curvatures) {
  const Index width = problem_.width();
  Index reference;
  class_curvatures.maxCoeff(&reference);
  const auto is_left_out = [&](Index entry) {
    return entry / width == reference && problem_.penalty.lasso[entry % width] == 0;
  };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_left_out), entries_.end());
}

// No columns means all.
void Hessian::sum_by_grams(const Point& point, const Indices& columns) {
  const Index classes = problem_.lines,
              width = columns.empty() ? problem_.width() : size_of(columns) + 1;
  const auto place_of = [&](Index j) {
    return columns.empty() ? j
                           : std::lower_bound(columns.begin(), columns.end(), j) - columns.begin();
  };
  Table grams;
  if (!columns.empty()) {
    Indices rows = columns, precise;
    rows.push_back(problem_.width() - 1);
    for (const Index j : anchor_.precise) {
      if (std::binary_search(columns.begin(), columns.end(), j)) precise.push_back(place_of(j));
    }
    const Predictor on_columns{anchor_.loss, anchor_.theta(rows, Eigen::indexing::all),
                               anchor_.labels, precise, anchor_.softening};
    grams = rows_.source.transformed({columns, {}, {}}).sum(Gram{on_columns, weighting_}).grams;
  } else if (point.grams.size() > 0 && anchor_.softening == 0) {
    grams = evaluated(point.grams);
  } else {
    grams = rows_.source.sum(Gram{anchor_, weighting_}).grams;
  }
  if (classes == 1 && size_of(entries_) == width) {
    matrix_ = std::move(grams);
    return;
  }

  // p_k (1 - p_k) is the sum of p_k p_l over the other classes.
  Table sums = evaluated(Table::Zero(width, classes > 1 ? width * classes : 0));
  for (Index k = 1, pair = 0; k < classes; ++k) {
    for (Index l = 0; l < k; ++l, ++pair) {
      for (const Index end : {k, l})
        sums.middleCols(end * width, width) += grams.middleCols(pair * width, width);
    }
  }
  const Table& within = classes > 1 ? sums : grams;
  if (classes > 1) leave_out_reference(within(width - 1, Eigen::seqN(width - 1, classes, width)));

  const Index size = size_of(entries_);
  Indices places(size), starts(classes + 1, 0);  // class k has the entries from starts[k] on
  for (Index at = 0; at < size; ++at) {
    places[at] = place_of(entries_[at] % problem_.width());
    ++starts[entries_[at] / problem_.width() + 1];
  }
  for (Index k = 0; k < classes; ++k) starts[k + 1] += starts[k];
  matrix_.resize(size, size);
  for (Index k = 0; k < classes; ++k) {
    for (Index column = starts[k]; column < starts[k + 1]; ++column) {
      const Index j = places[column];
      double* line = &matrix_(0, column);
      for (Index l = 0; l < k; ++l) {
        const double* block = &grams(0, (k * (k - 1) / 2 + l) * width);
        for (Index at = starts[l]; at < starts[l + 1]; ++at)
          line[at] = -block[std::min(places[at], j) + std::max(places[at], j) * width];
      }
      for (Index at = starts[k]; at <= column; ++at) line[at] = within(places[at], k * width + j);
    }
    if (size > 256) poll_interrupt();
  }
}

void Hessian::sum_by_entries(const Point& point) {
  const Index width = problem_.width();
  matrix_ = has_come_along(point) ? point.blocks
                                  : rows_.source.sum(EntryHessian{anchor_, entries_}).hessian;
  if (problem_.lines == 1) return;
  const Indices summed = entries_;
  Vector curvatures = Vector::Zero(problem_.lines);
  for (Index at = 0; at < size_of(summed); ++at) {
    curvatures[summed[at] / width] +=
        matrix_(at, at) / (problem_.columns->mean_squares[summed[at] % width] + 1e-300);
  }
  leave_out_reference(curvatures);
  Indices kept;
  for (const Index entry : entries_)
    kept.push_back(std::lower_bound(summed.begin(), summed.end(), entry) - summed.begin());
  matrix_ = evaluated(matrix_(kept, kept));
}

void Hessian::add_ridge() {
  const Index size = size_of(entries_);
  // Where the common shift is removed, each class that remains has entries on the same rows.
  const Index period = removes_common_shift_ ? size / (problem_.lines - 1) : 0;
  for (Index column = 0; column < size; ++column) {
    if (rows_.factor != 1) matrix_.col(column).head(column + 1) *= rows_.factor;
    const double ridge = problem_.penalty.ridge[entries_[column] % problem_.width()];
    matrix_(column, column) += ridge;
    for (Index row = column; row >= 0 && period > 0; row -= period)
      matrix_(row, column) -= ridge / static_cast<double>(problem_.lines);
  }
}

void Hessian::raise_diagonal(const Table& floors) {
  const Vector raised = (floors.reshaped()(entries_) - matrix_.diagonal()).cwiseMax(0);
  if (!raised.any()) return;
  matrix_.diagonal() += raised;
  raised_ = raised;
}

Table Hessian::solve(const Cholesky& factor, const Table& gradient) const {
  Vector on_entries = gradient.reshaped()(entries_);
  factor.solve(on_entries);
  return as_step(on_entries);
}

Table Hessian::as_step(const Vector& on_entries) const {
  Table step =
      Table::Zero(problem_.width(), weighting_.kind == Weighting::pairs ? problem_.lines : 1);
  step.reshaped()(entries_) = on_entries;
  if (removes_common_shift_) remove_common_shift(step);
  return step;
}

Cholesky::Products Hessian::multiply(const Table& directions) const {
  const Index count = directions.cols(),
              lines = weighting_.kind == Weighting::pairs ? problem_.lines : 1;
  // On the entries' own columns, if a copy of those is the cheaper.
  Indices columns = columns_in_use(Table::Zero(problem_.width(), 1), entries_), places = entries_;
  if (static_cast<double>(2 * size_of(columns)) > problem_.shape().entries_per_row &&
      (!problem_.shape().is_sparse || size_of(columns) > kMostCopiedColumns))
    columns.clear();
  const Index width = columns.empty() ? problem_.width() : size_of(columns) + 1;
  for (Index at = 0; at < size_of(places) && !columns.empty(); ++at) {
    const Index k = entries_[at] / problem_.width(), j = entries_[at] % problem_.width();
    places[at] =
        k * width + (std::lower_bound(columns.begin(), columns.end(), j) - columns.begin());
  }
  Table steps = Table::Zero(width * lines, count);
  steps(places, Eigen::indexing::all) = directions;
  const HessianProduct::Result sums = rows_.source.sum(
      HessianProduct{anchor_, steps.reshaped(width, lines * count), weighting_, true, columns});
  Table on_entries(directions.rows(), count);
  for (Index at = 0; at < count; ++at) {
    const Table pull = problem_.penalty.ridge.asDiagonal() * as_step(directions.col(at));
    on_entries.col(at) = pull.reshaped()(entries_);
  }
  if (is_raised()) on_entries += raised_.asDiagonal() * directions;
  return {
      rows_.factor * sums.products.reshaped(width * lines, count)(places, Eigen::indexing::all) +
          on_entries,
      rows_.factor * sums.inner + inner_products(directions, on_entries)};
}

Cholesky Hessian::resolved_factor() const {
  Vector noise = matrix_.diagonal().cwiseMax(0).cwiseSqrt();
  for (Index at = 0; at < noise.size(); ++at)
    noise[at] *= problem_.columns->noise_shares[entries_[at] % problem_.width()];
  return Cholesky::resolved(
      matrix_, [this](const Table& directions) { return multiply(directions); }, noise);
}

}  // namespace vorofit
