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
  Vector means = may_centre * problem.columns->means.head(count);
  means(problem.columns->stiff).setZero();
  return means;
}

std::unique_ptr<DualProducts> products_of(const Problem& problem) {
  const Matrix& matrix = *problem.source.rows().matrix;
  std::unique_ptr<DualProducts> products =
      matrix.shape.is_sparse
          ? sparse_products(dynamic_cast<const SparseMatrix&>(matrix), problem.lines)
          : dense_products(dynamic_cast<const DenseMatrix&>(matrix), problem.lines);
  products->means = centres(problem);
  products->scales = scaled_ridges(problem).head(products->columns).array().rsqrt();
  products->scales(problem.columns->stiff).setZero();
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
    : products(products_of(problem)), sweeper(problem, *products), stiffness_(stiffness(problem)) {
  while (products->scales[plain_] == 0) ++plain_;
  previous_free_ = sweeper.free_weights.topRows(problem.lines) =
      sweeper.free.coefficients_of(theta).cast<float>();
}

double DualState::stiffness(const Problem& problem) {
  const Index count = problem.shape().columns;
  Vector squares = problem.columns->mean_squares.head(count) - centres(problem).cwiseAbs2();
  squares(problem.columns->stiff).setZero();
  return squares.cwiseMax(0).cwiseQuotient(scaled_ridges(problem).head(count)).sum();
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
    own.weights[place] = own.scales[j] > 0 ? static_cast<float>(theta(j, k) / own.scales[j]) : 0;
  });
  sweeper.free_weights.col(0).head(theta.cols()) +=
      own.means.transpose().lazyProduct(theta.topRows(last)).cast<float>().array().transpose();
  keep_centre();
  sweeper.follow_scores();
  sweeper.sum_again();
}

// Each addition rounds the sums, and early ones are far larger than those that a weak ridge wants.
void DualState::mend_rounding() {
  DualProducts& own = *products;
  if (offsets_.size() == 0) return;
  const double now =
      sum_runs(own.sums.size(), [&](auto run) { return own.sums(run).square().sum(); }) /
      square(own.scales[plain_]);
  largest_square_ = std::max(largest_square_, now);
  if (largest_square_ <= kMostSumShrinkage * now) return;
  sweeper.sum_again();
  largest_square_ = now;
}

void DualState::fit_to_ridge(const Problem& problem) {
  DualProducts& own = *products;
  keep_centre();
  stiffness_ = stiffness(problem);
  share_ = scaled_ridges(problem)[plain_] * own.scales[plain_] * own.scales[plain_];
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
  previous_free_ = sweeper.free_weights.topRows(problem.lines);
}

// Without a ridge of their own, this is the method of multipliers.
void DualState::recentre_free_weights(const Problem& problem, float momentum) {
  const Index lines = problem.lines, count = sweeper.free.count();
  const Floats ridges = sweeper.free.ridges(problem).cast<float>();
  const Eigen::ArrayXd class_rows =
      static_cast<double>(problem.shape().rows) * problem.columns->class_shares;
  const Floats second_ridges = (kInterceptStiffness * share_ * stiffness_ / std::sqrt(count) +
                                kInterceptRows / class_rows.max(kLeastClassRows))
                                   .inverse()
                                   .cast<float>();
  for (Index column = !problem.penalty.has_intercept; column < count; ++column) {
    auto steps = sweeper.free_steps.col(column).head(lines),
         weights = sweeper.free_weights.col(column).head(lines);
    const Floats centre = weights + momentum * (weights - previous_free_.col(column));
    previous_free_.col(column) = weights;
    steps = (ridges[column] + second_ridges).inverse();
    weights = steps * (sweeper.free_sums.col(column).head(lines) + second_ridges * centre);
  }
}

void DualState::recentre(const Problem& problem, double share, float momentum) {
  DualProducts& own = *products;
  mend_rounding();
  const double ratio = std::sqrt(share / share_);
  share_ = share;
  recentre_free_weights(problem, momentum);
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
  double squares = 1e-300, weight = 1e-300;
  for (const DualRow& row : sweeper.rows) {
    found.value += row.weight * row.loss;
    found.divergence += row.weight * row.divergence;
    found.curvature += row.weight * row.square * row.curvature;
    squares += row.weight * row.square;
    weight += row.weight;
  }
  found.curvature /= squares;
  const double link = std::min(found.curvature, 2 * std::exp(-found.value / weight));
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
  // Moving a class's surplus to others moves the slopes by about that times a row. The certificate
  // moves it through the labels, which takes more divergence where those are unlikely.
  const Index lines = problem.lines;
  const Vector ridges = sweeper.free.ridges(problem);
  const Eigen::ArrayXd class_rows = static_cast<double>(problem.shape().rows) *
                                    problem.columns->class_shares,
                       prices =
                           kSurplusStiffness * stiffness_ + 1 / (2 * link * class_rows + 1e-300);
  for (Index column = !problem.penalty.has_intercept; column < ridges.size(); ++column) {
    const Eigen::ArrayXd slopes =
        sweeper.free_sums.col(column).head(lines).cast<double>() -
        ridges[column] * sweeper.free_weights.col(column).head(lines).cast<double>();
    found.imbalance += column == 0 && ridges[0] > 0 ? slopes.square().sum() / (2 * ridges[0])
                                                    : (slopes.square() * prices).sum();
  }
  return found;
}

Table DualState::theta() const {
  const DualProducts& own = *products;
  const Index last = own.columns, lines = previous_free_.rows();
  Table theta(last + 1, lines);
  own.for_each_entry(lines, [&](Index j, Index k, Index place) {
    theta(j, k) = own.scales[j] * own.weights[place];
  });
  sweeper.free.write(sweeper.free_weights.topRows(lines).cast<double>(), theta);
  if (own.means.any()) theta.row(last) -= own.means.transpose().lazyProduct(theta.topRows(last));
  return theta;
}

}  // namespace vorofit
