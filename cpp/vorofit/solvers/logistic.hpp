// A whole logistic fit, in the user's units: survey, start, minimum, and back.
#pragma once

#include <optional>

#include "vorofit/solvers/descent.hpp"
#include "vorofit/solvers/minimise.hpp"

namespace vorofit {

// The sum of weighted losses + ridge |w|^2 / 2 + lasso |w|_1. Labels are 0..classes-1.
struct LogisticObjective {
  Index classes = 2;
  bool is_one_vs_rest = false;
  double ridge = 0, lasso = 0;
  bool has_intercept = true;
  double intercept_scaling = 0;  // above 0: intercept / intercept_scaling is penalised like w
  bool standardizes = false;     // each w counts times its column's standard deviation
  bool is_firth = false;         // two classes, and Firth's penalty in place of the others

  Index lines() const { return classes == 2 ? 1 : classes; }
};

struct Report {
  Stop stop = Stop::converged;
  double gap = 0;
  Index iterations = 1;
  const char* method = "newton";
  Indices cancelling = {};  // if rounding stopped it: the columns whose terms cancel most
  std::optional<DescentReport> descent = {};
};

struct LogisticFit {
  Table theta;                  // (columns + 1, lines)
  std::vector<Report> reports;  // one, or one a class
};

// One set of rows, surveyed once for any number of fits that differ in the size of the penalty.
class LogisticFitter {
 public:
  LogisticFitter(const Source& source, const LogisticObjective& objective, bool is_for_descent);
  LogisticFitter(const LogisticFitter&) = delete;

  // `start` may be empty; if not, what the last fit has left may serve instead. With `descent`, the
  // answer is that of plain descent on standardised columns, and its costs are the objective over
  // the total weight.
  LogisticFit fit(const LogisticObjective& objective, const Options& options, const Table& start,
                  const std::optional<DescentOptions>& descent);

  // For one-vs-rest, that of `positive_class`; otherwise that is negative.
  Problem problem(const LogisticObjective& objective, Index positive_class) const;

 private:
  Table copy_;
  Vector deviations_;  // empty unless it standardizes
  Source source_;
  std::shared_ptr<const Columns> columns_;
  std::shared_ptr<DualState> dual_;
};

}  // namespace vorofit
