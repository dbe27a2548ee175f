// A whole logistic fit, in the user's units: survey, start, the right solver, and back.
#pragma once

#include <optional>

#include "vorofit/solvers/descent.hpp"
#include "vorofit/solvers/options.hpp"

namespace vorofit {

// Minimises the sum of weighted losses + ridge |w|^2 / 2 + lasso |w|_1. Labels are 0..classes-1.
struct LogisticProblem {
  Index classes = 2;
  bool is_one_vs_rest = false;
  double ridge = 0, lasso = 0;
  bool has_intercept = true;
  double intercept_scaling = 0;  // above 0: intercept / intercept_scaling is penalised like w

  Index lines() const { return classes == 2 ? 1 : classes; }
};

struct LogisticFit {
  Table theta;                           // (columns + 1, lines)
  std::vector<Summary> summaries;        // one, or one a class
  std::vector<DescentSummary> descents;  // likewise, if descent was asked for
};

// `start` may be empty. With `descent`, the answer is that of plain descent on standardised
// columns, and its costs are the objective over the total weight.
LogisticFit fit_logistic(const Source& source, const LogisticProblem& problem,
                         const Options& options, const Table& start,
                         const std::optional<DescentOptions>& descent);

// What inference needs of an unpenalised fit, on columns (x - shift) * scale. For one-vs-rest,
// of the fit of `positive_class`.
struct LogisticInformation {
  Transform transform;
  double loss;
  Table gradient;
  Table hessian;  // upper triangle, over the entries of theta in order
};
LogisticInformation logistic_information(const Source& source, const LogisticProblem& problem,
                                         Index positive_class, const Table& theta);

}  // namespace vorofit
