#include "vorofit/certificate/separation.hpp"

#include <cmath>

#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/margins.hpp"
#include "vorofit/reductions/moments.hpp"

namespace vorofit {

namespace {

// A step that is computed rather than exact lowers other margins by a little.
constexpr double kLargestSlip = 1e-6;
constexpr double kLeastIdleMove = 0.1;
constexpr double kLeastStepEntry = 1e-4;
constexpr double kSaturatedShare = 1e-6;  // of its weight: the curvature of a suspect column
constexpr int kEntriesTried = 3;

// Without the entries that add less than `least` to a usual score. An outlier would make them look
// as if they moved rows.
Table cleaned(const Problem& problem, const Table& direction, double least) {
  return ((problem.columns->usual_sizes.asDiagonal() * direction).array().abs() > least)
      .select(direction, 0);
}

// Either way.
bool separates(const Problem& problem, const Table& direction, bool gains_nothing = false) {
  const Margins::Result margins = problem.source.sum(
      Margins{{problem.loss, direction, problem.labels, problem.cancelling_columns(direction)}});
  const double gain = std::max(margins.greatest, -margins.least),
               slip = std::min(margins.greatest, -margins.least);
  const double size = std::min({1.0, gain, problem.columns->in_scores(direction)});
  return gain > 0 && (slip <= kLargestSlip * size || (gains_nothing && size >= kLeastIdleMove));
}

}  // namespace

bool finds_separation(const Problem& problem, const Point& point, const Table& step,
                      bool is_spent) {
  if (separates(problem, point.theta) ||
      (step.size() > 0 && separates(problem, cleaned(problem, step, kLeastStepEntry), is_spent)))
    return true;
  const auto squares = problem.columns->mean_squares.array();
  Table shares = problem.moments(point).squares;
  // One class may have drawn away from all the others.
  if (Index k; problem.lines > 1 && shares.row(problem.width() - 1).minCoeff(&k) <
                                        kSaturatedShare * problem.total_weight()) {
    Table direction = Table::Zero(problem.width(), problem.lines);
    direction.col(k) = point.theta.col(k) - point.theta.col(k > 0 ? 0 : 1);
    if (separates(problem, direction)) return true;
  }
  shares = (squares > 0)
               .replicate(1, problem.lines)
               .select(shares.array().colwise() / squares, kInfinity);
  for (int tried = 0; tried < kEntriesTried; ++tried) {
    Index j, k;
    if (!(shares.topRows(problem.penalty.rows()).minCoeff(&j, &k) <
          kSaturatedShare * problem.total_weight()))
      break;
    shares(j, k) = kInfinity;
    Table direction = Table::Zero(problem.width(), problem.lines);
    direction(j, k) = 1 / problem.columns->usual_sizes[j];
    if (separates(problem, direction)) return true;
  }
  return false;
}

bool moves_rows(const Problem& problem, const Table& flat_directions) {
  if (flat_directions.size() == 0) return false;
  const Columns& columns = *problem.columns;
  const Index lines = problem.lines, count = flat_directions.cols() / lines;
  // Any combination of them moves rows if one does.
  Table mixed = Table::Zero(problem.width(), lines);
  for (Index at = 0; at < count; ++at) {
    const Table direction = flat_directions.middleCols(at * lines, lines);
    mixed += (1 + uniform_hash(at)) / columns.in_scores(direction) * direction;
  }

  constexpr double kLeastEntry = 1e-8, kLeastMove = 1e-5;
  mixed = cleaned(problem, mixed, kLeastEntry);
  const double squares = problem.source.sum(gram_product(mixed, true)).inner.trace();
  return squares > kLeastMove * kLeastMove * problem.total_weight();
}

}  // namespace vorofit
