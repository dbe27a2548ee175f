#include "vorofit/solvers/working_set.hpp"

#include <algorithm>
#include <cmath>

namespace vorofit {

WorkingSet choose_working_set(const Objective& objective, const Point& point) {
  const Index columns = objective.width() - 1;
  const Vector sizes = point.theta.cwiseAbs().rowwise().maxCoeff();
  const Vector excess = point.gradient.cwiseAbs().rowwise().maxCoeff() - objective.penalty.absolute;
  WorkingSet set;
  std::vector<std::pair<double, Index>> candidates;
  for (Index j = 0; j < columns; ++j) {
    if (sizes[j] != 0) {
      set.columns.push_back(j);
    } else if (excess[j] > 0) {
      // Minus the decrease that the column promises on its own.
      candidates.emplace_back(-excess[j] * excess[j] / (objective.mean_squares[j] + 1e-300), j);
    }
  }
  const Index entering = std::min(size_of(candidates), std::max<Index>(100, size_of(set.columns)));
  std::nth_element(candidates.begin(), candidates.begin() + entering, candidates.end());
  for (Index at = 0; at < entering; ++at) set.columns.push_back(candidates[at].second);
  if (set.columns.empty()) set.columns.push_back(0);
  std::sort(set.columns.begin(), set.columns.end());
  set.rows = set.columns;
  set.rows.push_back(columns);
  set.is_complete = entering == size_of(candidates);
  return set;
}

Indices active_entries(const Objective& objective, const Point& point) {
  Indices entries;
  for (Index k = 0; k < objective.classes; ++k) {
    for (Index j = 0; j < objective.width() - !objective.penalty.has_intercept; ++j) {
      if (point.theta(j, k) != 0 ||
          std::abs(point.gradient(j, k)) >= objective.penalty.absolute[j]) {
        entries.push_back(j + k * objective.width());
      }
    }
  }
  return entries;
}

}  // namespace vorofit
