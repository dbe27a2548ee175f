#include "vorofit/solvers/dual/state.hpp"

#include <cmath>

#include "vorofit/matrix/sparse.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

using namespace tuning;

namespace {

Vector scaled_ridges(const Problem& problem) {
  return problem.penalty.ridge / problem.columns->mean_weight;
}

Vector centres(const Problem& problem) {
  const Index count = problem.shape().columns;
  const bool may_centre = !problem.shape().is_sparse && problem.penalty.has_free_intercept();
  return may_centre ? Vector(problem.columns->means.head(count)) : Vector::Zero(count);
}

std::unique_ptr<DualProducts> products_of(const Problem& problem) {
  const Matrix& matrix = *problem.source.rows().matrix;
  std::unique_ptr<DualProducts> products =
      matrix.shape.is_sparse
          ? sparse_products(dynamic_cast<const SparseMatrix&>(matrix), problem.lines)
          : dense_products(dynamic_cast<const DenseMatrix&>(matrix), problem.lines);
  products->means = centres(problem);
  products->scales = scaled_ridges(problem).head(products->columns).array().rsqrt();
  return products;
}

// The sum of action(run) over runs of [0, size) that stay in cache, on all threads.
template <class Action>
double sum_runs(Index size, const Action& action) {
  constexpr Index kRun = 1024;
  const Index parts = count_stripes(static_cast<double>(size) / 2);
  Vector totals = Vector::Zero(parts);
  parallel_for(parts, [&](Index part) {
    double total = 0;
    for (Range own = split(size, part, parts, kRun); own.size() > 0; own.begin += kRun)
      total += action(Eigen::seqN(own.begin, std::min(kRun, own.size())));
    totals[part] = total;
  });
  return totals.sum();
}

}  // namespace

DualState::DualState(const Problem& problem, const Table& theta)
    : products(products_of(problem)), sweeper(problem, *products) {
  previous_intercepts_ = sweeper.intercepts.head(problem.lines) =
      theta.row(products->columns).cast<float>();
}

double DualState::stiffness(const Problem& problem) {
  const Index count = problem.shape().columns;
  return (problem.columns->mean_squares.head(count) - centres(problem).cwiseAbs2())
      .cwiseMax(0)
      .cwiseQuotient(scaled_ridges(problem).head(count))
      .sum();
}

void DualState::keep_centre() {
  if (offsets_.size() > 0) return;
  offsets_.setZero(products->weights.size());
  previous_ = products->sums = products->weights;
}

void DualState::adopt(const Table& theta) {
  DualProducts& own = *products;
  const Index last = own.columns;
  own.for_each_entry(theta.cols(), [&](Index j, Index k, Index place) {
    own.weights[place] = static_cast<float>(theta(j, k) / own.scales[j]);
  });
  sweeper.intercepts.head(theta.cols()) +=
      own.means.transpose().lazyProduct(theta.topRows(last)).cast<float>().array().transpose();
  keep_centre();
  sweeper.follow_scores();
  sweeper.sum_again();
}

// Each addition rounds the sums, and early ones are far larger than those that a weak ridge wants.
void DualState::mend_rounding() {
  DualProducts& own = *products;
  if (offsets_.size() == 0) return;
  const double square =
      sum_runs(own.sums.size(), [&](auto run) { return own.sums(run).square().sum(); }) /
      (own.scales[0] * own.scales[0]);
  largest_square_ = std::max(largest_square_, square);
  if (largest_square_ <= kMostSumShrinkage * square) return;
  sweeper.sum_again();
  largest_square_ = square;
}

void DualState::fit_to_ridge(const Problem& problem) {
  DualProducts& own = *products;
  keep_centre();
  share_ = scaled_ridges(problem)[0] * own.scales[0] * own.scales[0];
  // At the optimum, sums = share * weights.
  const double overlap =
                   sum_runs(own.sums.size(),
                            [&](auto run) { return (own.sums(run) * own.weights(run)).sum(); }),
               square = sum_runs(own.sums.size(),
                                 [&](auto run) { return own.sums(run).square().sum(); });
  const auto kept = static_cast<float>(std::clamp(share_ * overlap / (square + 1e-300), 0.0, 1.0));
  sweeper.draw_towards_labels(kept);
  own.sums *= kept;
  offsets_ = own.weights - own.sums;
  previous_ = own.weights;
  previous_intercepts_ = sweeper.intercepts.head(problem.lines);
}

// For free intercepts, this is the method of multipliers.
void DualState::recentre_intercepts(const Problem& problem, float momentum) {
  if (!problem.penalty.has_intercept) return;
  const Index lines = problem.lines;
  const auto ridge = static_cast<float>(scaled_ridges(problem)[products->columns]);
  const Eigen::ArrayXd class_rows =
      static_cast<double>(problem.shape().rows) * problem.columns->class_shares;
  const Floats second_ridges = (kInterceptStiffness * share_ * stiffness(problem) +
                                kInterceptRows / class_rows.max(kLeastClassRows))
                                   .inverse()
                                   .cast<float>();
  auto steps = sweeper.intercept_steps.head(lines), intercepts = sweeper.intercepts.head(lines);
  const Floats centre = intercepts + momentum * (intercepts - previous_intercepts_);
  previous_intercepts_ = intercepts;
  steps = (ridge + second_ridges).inverse();
  intercepts = steps * (sweeper.intercept_sums.head(lines) + second_ridges * centre);
}

void DualState::recentre(const Problem& problem, double share, float momentum) {
  DualProducts& own = *products;
  mend_rounding();
  const double ratio = std::sqrt(share / share_);
  share_ = share;
  recentre_intercepts(problem, momentum);
  if (share < 1) keep_centre();
  if (offsets_.size() == 0) return;
  own.scales *= ratio;
  const auto grown = static_cast<float>(ratio), shrunk = static_cast<float>(1 / ratio),
             pulled = static_cast<float>(1 - share);
  sum_runs(own.sums.size(), [&](auto run) {
    auto weights = own.weights(run), sums = own.sums(run), offsets = offsets_(run),
         previous = previous_(run);
    weights = (sums + offsets) * shrunk;
    offsets = pulled * (weights + momentum * (weights - previous * shrunk));
    previous = weights;
    sums *= grown;
    weights = sums + offsets;
    return 0;
  });
  // Without a centre, the rounding of the weights is not magnified, and the sums need no copy.
  if (share == 1) own.sums = offsets_ = previous_ = Floats();
}

bool DualState::has_moved_uphill() const {
  const auto pulled = static_cast<float>(1 - share_);
  return offsets_.size() > 0 &&
         sum_runs(offsets_.size(), [&](auto run) {
           const auto weights = std::as_const(products->weights)(run);
           return ((offsets_(run) - pulled * weights) * (weights - previous_(run))).sum();
         }) > 0;
}

DualState::Estimates DualState::estimate(const Problem& problem) const {
  Estimates found;
  double squares = 1e-300;
  for (const DualRow& row : sweeper.rows) {
    found.value += row.weight * row.loss;
    found.divergence += row.weight * row.divergence;
    found.curvature += row.weight * row.square * row.curvature;
    squares += row.weight * row.square;
  }
  found.curvature /= squares;
  const DualProducts& own = *products;
  const auto share = static_cast<float>(share_);
  found.value += share_ / 2 * sum_runs(own.weights.size(), [&](auto run) {
                   return own.weights(run).square().sum();
                 });
  if (offsets_.size() > 0)
    found.pull = sum_runs(own.weights.size(),
                          [&](auto run) {
                            return (own.sums(run) - share * own.weights(run)).square().sum();
                          }) /
                 (2 * share_);
  if (problem.penalty.has_intercept) {
    // Moving a class's surplus to others moves the slopes by about that times a row.
    const Index lines = problem.lines;
    const double ridge = scaled_ridges(problem)[own.columns];
    const Eigen::ArrayXd slopes = sweeper.intercept_sums.head(lines).cast<double>() -
                                  ridge * sweeper.intercepts.head(lines).cast<double>();
    const Eigen::ArrayXd class_rows =
        static_cast<double>(problem.shape().rows) * problem.columns->class_shares;
    found.imbalance = ridge > 0
                          ? slopes.square().sum() / (2 * ridge)
                          : (slopes.square() * (kSurplusStiffness * stiffness(problem) +
                                                1 / (2 * found.curvature * class_rows + 1e-300)))
                                .sum();
  }
  return found;
}

Table DualState::theta() const {
  const DualProducts& own = *products;
  const Index last = own.columns, lines = previous_intercepts_.size();
  Table theta(last + 1, lines);
  own.for_each_entry(lines, [&](Index j, Index k, Index place) {
    theta(j, k) = own.scales[j] * own.weights[place];
  });
  theta.row(last) = sweeper.intercepts.head(lines).cast<double>().matrix().transpose();
  if (own.means.any()) theta.row(last) -= own.means.transpose().lazyProduct(theta.topRows(last));
  return theta;
}

}  // namespace vorofit
