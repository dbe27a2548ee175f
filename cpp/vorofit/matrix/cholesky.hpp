#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

// A = S^-1 U'U S^-1 for a symmetric A, where S scales A to a unit diagonal. Unlike Eigen's, this
// factorisation runs on all threads and can be interrupted.
class Cholesky {
 public:
  // Reads the upper triangle, and adds `jitter` to the scaled diagonal. A zero row counts as a row
  // of the identity, and its unknown is always 0.
  Cholesky(Table matrix, double jitter);

  // With as little jitter as it takes, for a positive semi-definite matrix that `assemble`
  // returns: again for each try, which is rare and saves keeping a copy.
  template <class Assemble>
  static Cholesky of_semidefinite(const Assemble& assemble) {
    for (double jitter = 2e-14; jitter < 1e3; jitter *= 100) {
      Cholesky result(assemble(), jitter);
      if (result.succeeded()) return result;
    }
    throw NotFinite();
  }

  bool succeeded() const { return smallest_pivot_ > 0; }
  double smallest_pivot() const { return smallest_pivot_; }
  Index count_pivots_below(double bound) const {
    return (factor_.diagonal().array().square() < bound).count();
  }
  Index size() const { return scale_.size(); }

  // x <- A^-1 x, which is F F' x for F = S U^-1.
  void solve(Eigen::Ref<Vector> x) const;
  void multiply_by_inverse_root(Eigen::Ref<Vector> x) const;             // x <- F x
  void multiply_by_inverse_root_transposed(Eigen::Ref<Vector> x) const;  // x <- F'x
  // From now on this unknown is 0, as if its row and column had never been there.
  void remove(Index unknown);
  // R with A = R'R.
  Table root() const;

  static double cycles(Index size);

 private:
  void factor(double jitter);

  Table factor_;  // U in the upper triangle
  Vector scale_;
  double smallest_pivot_ = 0;
};

}  // namespace vorofit
