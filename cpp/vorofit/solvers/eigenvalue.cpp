#include "vorofit/solvers/eigenvalue.hpp"

#include <cmath>

#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

// The largest eigenvalue of a tridiagonal matrix, at least `lower`. Above all eigenvalues, and only
// there, every pivot of x I - T is positive.
double bisect(const std::vector<double>& diagonal, const std::vector<double>& beside, double lower,
              double upper) {
  while (upper - lower > 4 * kEpsilon * upper) {
    const double middle = (lower + upper) / 2;
    double pivot = middle - diagonal[0];
    for (Index at = 1; at < size_of(diagonal) && pivot > 0; ++at) {
      pivot = middle - diagonal[at] - beside[at - 1] * (beside[at - 1] / pivot);
    }
    (pivot > 0 ? upper : lower) = middle;
  }
  return lower;
}

}  // namespace

double largest_eigenvalue(Index size, const std::function<Vector(const Vector&)>& multiply) {
  Vector current = hashed_vector(size).normalized(), previous = Vector::Zero(size);
  std::vector<double> diagonal, beside;
  double largest = 0, norm = 0;
  for (Index step = 0; step < std::min<Index>(size + 2, 300); ++step) {
    Vector next = multiply(current) - norm * previous;
    diagonal.push_back(next.dot(current));
    if (!std::isfinite(diagonal.back())) throw NotFinite();
    const double before = largest, lower = std::max(largest, diagonal.back());
    largest = lower > 1e-300 ? bisect(diagonal, beside, lower, lower + norm) : 0;
    next -= diagonal.back() * current;
    norm = next.stableNorm();
    if (norm <= 1e-12 * largest || (step > 4 && largest - before <= 1e-13 * largest)) break;
    beside.push_back(norm);
    previous = std::exchange(current, next / norm);
    poll_interrupt();
  }
  return largest;
}

}  // namespace vorofit
