#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

namespace vorofit {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Vector = Eigen::VectorXd;
using Table = Eigen::MatrixXd;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

template <class Container>
Index size_of(const Container& container) {
  return static_cast<Index>(container.size());
}

// A pointer that does not own, for an object that outlives it.
template <class Object>
std::shared_ptr<const Object> borrowed(const Object& object) {
  return {std::shared_ptr<const Object>(), &object};
}

// A fixed, evenly spread number in [0, 1) for each index (SplitMix64's mixing).
constexpr double uniform_hash(Index index) {
  std::uint64_t bits = (static_cast<std::uint64_t>(index) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

inline Vector hashed_vector(Index size) {
  return Vector::NullaryExpr(size, [](Index at) { return uniform_hash(at) - 0.4; });
}

inline double square(double value) { return value * value; }

// A curvature so small counts as none: its inverse could overflow.
inline double inverse_or_zero(double curvature) { return curvature > 1e-290 ? 1 / curvature : 0; }

// The largest size in each row. By columns, which is how a table lies in memory.
inline Vector largest_in_rows(const Table& table) {
  Vector largest = Vector::Zero(table.rows());
  for (Index k = 0; k < table.cols(); ++k) largest = largest.cwiseMax(table.col(k).cwiseAbs());
  return largest;
}

// Thrown when a pass meets NaN, infinity or a label out of range. A pass only learns that its
// result is spoilt; the caller then looks for the culprit.
struct NotFinite : std::exception {
  const char* what() const noexcept override { return "the result is not finite"; }
};

struct NoWeight : std::exception {
  const char* what() const noexcept override {
    return "sample_weight leaves every row with zero weight";
  }
};

inline double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + (values.size() - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace vorofit
