#pragma once

#include "vorofit/problem/problem.hpp"

namespace vorofit {

struct ProposedBound {
  Point point;                // its gradient has only the intercepts' row
  double excess = kInfinity;  // at least f - f*
};

// The bound of dual_bound.hpp for softmax with a ridge on every column, from probabilities that a
// solver proposes (reductions/proposal.hpp). It reads X once.
ProposedBound bound_by_proposal(const Problem& problem, const Table& theta, const View& proposal);

}  // namespace vorofit
