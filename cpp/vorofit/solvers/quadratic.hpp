// The Hessian H of proximal Newton's subproblem, on the entries of a working set.
#pragma once

#include "vorofit/curvature/hessian.hpp"
#include "vorofit/matrix/sparse.hpp"

namespace vorofit {

// Keeps H d up to date while d moves from 0.
class Quadratic {
 public:
  virtual ~Quadratic() = default;

  virtual double product_at(Index at) = 0;         // (H d)[at]
  virtual void move(Index at, double change) = 0;  // d[at] += change
  // H restricted to `support`, times a vector on it.
  virtual Vector multiply(const Indices& support, const Vector& vector) = 0;
  // After moves that cancel each other.
  virtual void tidy() {}
  // Whether product_at is cheap after each single move.
  virtual bool has_coordinates() const { return true; }

  Vector diagonal;
};

// From the whole symmetric matrix, which must outlive it.
std::unique_ptr<Quadratic> quadratic_of_matrix(const Table& matrix);

// From a pass over the Hessian's rows for each product.
std::unique_ptr<Quadratic> quadratic_of_hessian(const Hessian& hessian);

// From a copy of the columns of local rows, with each row's probabilities. `by_column` is the
// transpose of a sparse X, and null for a dense one. The diagonal is raised to `floors`.
std::unique_ptr<Quadratic> quadratic_of_columns(const Problem& problem, const Predictor& predictor,
                                                const Indices& entries, const Vector& floors,
                                                const SparseMatrix* by_column);

// From a pass over all rows for each product, wherever they are.
std::unique_ptr<Quadratic> quadratic_of_products(const Problem& problem, const Predictor& predictor,
                                                 const Indices& entries);

}  // namespace vorofit
