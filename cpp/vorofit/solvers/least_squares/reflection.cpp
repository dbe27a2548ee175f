#include "vorofit/solvers/least_squares/reflection.hpp"

#include <cmath>

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {

Reflection::Reflection(Table table, Table targets, Vector noises)
    : table_(std::move(table)),
      targets_(std::move(targets)),
      noises_(std::move(noises)),
      remaining_(table_.colwise().norm()) {}

// `column` holds the rows that are left, and `noise` is its noise.
void Reflection::reflect(Vector column, double noise) {
  // The largest entry leads, so that light rows keep their digits (Powell and Reid, 1969).
  const Index rows = column.size();
  Index lead;
  column.cwiseAbs().maxCoeff(&lead);
  std::swap(column[0], column[lead]);
  const double norm = std::copysign(column.stableNorm(), column[0]);
  column /= norm;
  column[0] += 1;
  const auto apply = [&](auto&& line) {
    std::swap(line[0], line[lead]);
    line -= line.dot(column) / column[0] * column;
  };
  for (Index k = 0; k < targets_.cols(); ++k) apply(targets_.col(k).tail(rows));
  const Index parts = count_stripes(static_cast<double>(rows * table_.cols()));
  parallel_for(parts, [&](Index part) {
    for (Range own = split(table_.cols(), part, parts); own.size() > 0; ++own.begin) {
      const Index j = own.begin;
      if (remaining_[j] == 0) continue;
      apply(table_.col(j).tail(rows));
      noises_[j] =
          std::hypot(noises_[j], table_(done_, j) / norm * noise, 2 * kEpsilon * remaining_[j]);
      remaining_[j] = table_.col(j).tail(rows - 1).norm();
      if (remaining_[j] > noises_[j]) continue;
      remaining_[j] = 0;
      table_.col(j).tail(rows - 1).setZero();
    }
  });
  ++done_;
  poll_interrupt();
}

void Reflection::eliminate(const Vector& direction) {
  reflect(direction, 0);
  table_.row(done_ - 1).setZero();
  targets_.row(done_ - 1).setZero();
}

void Reflection::reflect_down_to(double limit) {
  for (Index largest; done_ < table_.rows() && remaining_.maxCoeff(&largest) > limit;) {
    const Index before = (remaining_.array() > 0).count();
    reflect(table_.col(largest).tail(table_.rows() - done_), noises_[largest]);
    has_dropped_noise_ |= done_ < table_.rows() && (remaining_.array() > 0).count() < before - 1;
  }
}

Vector Reflection::row_noises() const {
  Vector result = Vector::Zero(table_.rows());
  const Index rows = table_.rows() - done_;
  if (rows > 0)
    result.tail(rows).setConstant((remaining_.array() > 0).select(noises_, 0).matrix().norm() /
                                  std::sqrt(static_cast<double>(rows)));
  return result;
}

}  // namespace vorofit
