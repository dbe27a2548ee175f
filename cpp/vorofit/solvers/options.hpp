// What the iterative solvers are asked, and what they answer.
#pragma once

#include <functional>

#include "vorofit/objective/objective.hpp"

namespace vorofit {

struct Options {
  double gap = 1e-8;  // the bound on (f - f*) / f to reach
  Index most_iterations = 100;
  // Stop only at machine precision, and on the word of a Hessian taken at that very point.
  bool is_careful = false;
  // Called after each step with the iteration, the estimated gap and theta; true stops the solver.
  std::function<bool(Index, double, const Table&)> observe;
};

enum class Stop { converged, separated, iteration_limit, stalled, observer };

struct Summary {
  Stop stop = Stop::converged;
  double gap = 0;  // the last estimate of (f - f*) / f
  double iterations = 0;
  const char* method = "";
  Index steps = 0;
  bool was_near_singular = false;  // the last Hessian
};

// A gap that rounding keeps a solver from measuring, or from closing.
constexpr double kMachineGap = 1e-14;

// Whether more steps cost so little that a fit should be polished to machine precision.
inline bool is_small(const Objective& objective) {
  return objective.pass_cycles() - objective.source.latency_cycles() < 3e5;
}

}  // namespace vorofit
