#include "vorofit/matrix/leja.hpp"

#include <algorithm>
#include <cmath>

namespace vorofit {

void choose_leja_points(double* candidates, Index size, double* products, Index count,
                        double* chosen, double first) {
  std::fill(candidates + size, candidates + round_up(size, kLanes), kNotANumber);
  fill(products, size, 1);
  const bool is_started = !std::isnan(first);
  double last = chosen[0] = is_started ? first : 0, shrink = 1;
  for (Index k = is_started; k < count; ++k) {
    Lanes largest = broadcast(-1), best = broadcast(kNotANumber);
    for (Index at = 0; at < size; at += kLanes) {
      const Lanes points = load(candidates + at),
                  product = load(products + at) * shrink * abs(points - last);
      if (k > 0) store(products + at, product);
      best = product > largest ? points : best;
      largest = max(product, largest);
    }
    Index lane = 0;
    for (Index other = 1; other < kLanes; ++other)
      lane = largest[other] > largest[lane] ? other : lane;
    chosen[k] = last = best[lane];
    shrink = k > 0 && largest[lane] > 1e-300 ? 1 / largest[lane] : 1;
  }
}

Vector leja_scales(const Vector& points) {
  Vector scales(points.size() - 1), products = Vector::Ones(points.size());
  for (Index k = 0; k < scales.size(); ++k) {
    products.array() *= points.array() - points[k];
    const double largest = std::abs(products[k + 1]);
    scales[k] = largest > 1e-300 && largest < kInfinity ? std::ldexp(1, -std::ilogb(largest))
                : k > 0                                 ? scales[0]
                                                        : 1;
    products *= scales[k];
  }
  return scales;
}

}  // namespace vorofit
