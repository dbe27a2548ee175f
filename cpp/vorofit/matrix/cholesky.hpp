#pragma once

#include <functional>

#include "vorofit/types.hpp"

namespace vorofit {

// A = S^-1 U'U S^-1 for a symmetric A, where S scales A to a unit diagonal. Unlike Eigen's, this
// factorisation runs on all threads and can be interrupted. It reads the upper triangle. Some
// unknowns may be held at 0, as if their rows and columns were not there; those of zero rows are.
class Cholesky {
 public:
  // A pivot this far below its scale still has some seven correct digits.
  static constexpr double kLeastPivot = 1e-9;

  // For A = B'B: A D and (B D)'(B D), computed from B.
  struct Products {
    Table crossed, inner;
    static Products of(const Table& b, const Table& directions);
  };
  using Multiply = std::function<Products(const Table& directions)>;

  // Of a positive semi-definite matrix, with as little added to its diagonal as it takes.
  static Cholesky with_jitter(const Table& matrix);
  // Holds the unknowns that the others explain so well that rounding in A hides the rest.
  static Cholesky of_independent(const Table& matrix, double least_pivot = kLeastPivot);
  // Forming A squares the condition number, so that a direction under about 1e-5 of B's scale
  // cannot be told from zero. This multiplies such directions by B again, which shows each at its
  // own scale, and holds only those within the noise. noise[j] is the norm of that in column j of
  // B. A larger `least_pivot` buys more digits in every direction.
  static Cholesky resolved(const Table& matrix, const Multiply& multiply, const Vector& noise,
                           double least_pivot = kLeastPivot);

  Index size() const { return scale_.size(); }
  double smallest_pivot() const { return smallest_pivot_; }
  // Whether it is within a small share of A in every direction that is not held.
  bool is_faithful() const { return is_resolved_ || amplification() * kLeastPivot < 100; }
  bool is_resolved() const { return is_resolved_; }
  // About the largest eigenvalue of the inverse of S A S.
  double amplification() const;
  double log_determinant() const;  // of A without the held unknowns
  Indices held() const;
  // For each held unknown, a column: 1 there, and the others that best cancel it.
  Table null_space() const;
  // That, with 0 for the entries that noise, as in `resolved`, could have made. A dependence among
  // large columns then does not seem to involve small ones.
  Table cleaned(Table null, const Vector& noise) const;

  // x <- A^-1 x, which is F F' x for F = S U^-1.
  void solve(Eigen::Ref<Vector> x) const;
  void multiply_by_inverse_root(Eigen::Ref<Vector> x) const;             // x <- F x
  void multiply_by_inverse_root_transposed(Eigen::Ref<Vector> x) const;  // x <- F'x
  Table solved(const Table& right) const;                                // A^-1 right
  Table inverse_root() const;                                            // F
  // One more product makes F'AF = I exact to the rounding of B.
  Table exact_inverse_root(const Multiply& multiply) const;
  Vector inverse_row_norms() const;  // about those of F, from a few products
  Table root() const;                // R with A = R'R

  void hold(Index unknown);
  // Raises every pivot to this, and frees the held unknowns by it, but for those of zero rows.
  void raise_pivots(double least);

  static double cycles(Index size);

 private:
  // An unknown whose pivot is not above least_pivots[j] is held. Without those, that is a failure.
  Cholesky(const Table& matrix, double jitter, const Vector& least_pivots);
  static Cholesky of_independent(const Table& matrix, const Vector& least_pivots);
  void factor(double jitter, const Vector& least_pivots);
  void resolve(const Table& matrix, const Multiply& multiply, const Vector& noise,
               double least_pivot);
  Vector weakest_direction() const;
  // The part of U for the first `count` positions divides `right`: U^-1 right, or U'^-1 right.
  void divide(Index count, bool is_transposed, Eigen::Ref<Table> right) const;
  Table in_unknowns(const Table& by_position) const;
  void hold_position(Index position);
  Index unknown_at(Index position) const { return order_.empty() ? position : order_[position]; }

  // These go by position in order_. U is in the upper triangle, and infinite on the diagonal where
  // an unknown is held.
  Table factor_;
  Vector scale_;
  Indices order_;  // empty: the unknowns' own
  double smallest_pivot_ = 0;
  mutable double amplification_ = 0;  // 0 until it is asked for
  bool is_resolved_ = false;
};

}  // namespace vorofit
