// Solvers propose, and the certificate decides. A refusal brings more steps, then a stronger
// solver.
#pragma once

#include <functional>

#include "vorofit/certificate/certificate.hpp"

namespace vorofit {

class DualState;

constexpr double kLeastTolerance = 1e-13;  // that float64 can prove

struct Options {
  double tolerance = 1e-8;  // on (f - f*) / f*
  bool polishes = true;     // small and unpenalised fits, to machine precision
  Index most_iterations = 100;
  // Called after each step with the iteration, the estimated gap and theta; true stops the fit.
  std::function<bool(Index, double, const Table&)> observe = {};
};

enum class Stop { converged, separated, iteration_limit, rounding, observer };

struct Outcome {
  Stop stop = Stop::converged;
  Certificate certificate = {};
  double iterations = 0;
  const char* method = "";

  Index whole_iterations(const Options& options) const {
    return std::min(std::max<Index>(static_cast<Index>(std::ceil(iterations)), 1),
                    options.most_iterations);
  }
};

// Moves the point to the minimum of a classification, or of one target under a penalty. It may come
// and go without a gradient. `dual` is what dual ascent kept from a fit of the same rows, if
// anything.
Outcome minimise(Problem problem, const Options& options, Point& point,
                 std::shared_ptr<DualState>& dual);

}  // namespace vorofit
