// A sequence of problems with the squared loss that differ in their penalties alone.
#pragma once

#include "vorofit/solvers/minimise.hpp"

namespace vorofit {

struct Verdict {
  bool is_met = false;
  double gap = kInfinity, value = 0;
  Index iterations = 0;
  const char* method = "";
};

struct Path {
  Indices columns;  // all others have no coefficient at any step
  Table thetas;     // (those columns + 1, steps), in the user's units
  std::vector<Verdict> verdicts;

  Vector whole_theta(Index step, Index all_columns) const {
    Vector theta = Vector::Zero(all_columns + 1);
    theta(columns) = thetas.col(step).head(size_of(columns));
    theta.tail(1) = thetas.col(step).tail(1);
    return theta;
  }
};

using ProblemAt = std::function<Problem(Index step)>;
// A path on a copy of some columns starts from zeros instead.
Path follow_path(const ProblemAt& problem_at, Index steps, const Options& options, Table start);

// That theta, made feasible; or zeros, if those are better.
Table better_start(const Problem& problem, Table theta);

}  // namespace vorofit
