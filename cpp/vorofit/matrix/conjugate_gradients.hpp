#pragma once

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/types.hpp"

namespace vorofit {

// For a solve to the last digits: the share of its squared residual to leave, and when to give up.
constexpr double kSolvedResidual = 1e-22;
constexpr Index kMostProducts = 3000;

// Approaches the x with A x = right from 0, by preconditioned conjugate gradients (Hestenes and
// Stiefel, 1952). multiply(p) is A p, and precondition(r) is M^-1 r. It stops at the first step
// after which is_done(x, the share of r'M^-1 r that is left). A direction without curvature ends it
// too, and is taken as if it had a rounding's worth.
// A table of one column serves as the vector, and need not then be copied into one.
template <class Column = Vector, class Multiply, class Precondition, class IsDone>
Column conjugate_gradients(std::common_type_t<Column> right, const Multiply& multiply,
                           const Precondition& precondition, const IsDone& is_done) {
  Column residual = std::move(right), x = Column::Zero(residual.size(), 1),
         direction = precondition(residual);
  const auto dot = [](const Column& one, const Column& other) {
    return one.col(0).dot(other.col(0));
  };
  const double first_norm = dot(residual, direction);
  for (double norm = first_norm; norm > 0;) {
    const Column product = multiply(direction);
    const double curvature = dot(direction, product), least = kEpsilon * kEpsilon * norm;
    const double length = norm / std::max(least, curvature);
    x += length * direction;
    residual -= length * product;
    const Column preconditioned = precondition(residual);
    const double before = std::exchange(norm, dot(residual, preconditioned));
    if (!(curvature > least) || is_done(x, norm / first_norm)) break;
    direction = preconditioned + norm / before * direction;
    poll_interrupt();
  }
  return x;
}

}  // namespace vorofit
