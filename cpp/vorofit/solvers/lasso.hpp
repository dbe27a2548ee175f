#pragma once

#include <functional>
#include <optional>

#include "vorofit/solvers/quadratic.hpp"

namespace vorofit {

// Proximal Newton's subproblem: the d on `entries` that minimises
//   gradient . d + d'H d / 2 + the lasso at theta + d.
// d is kept apart from theta: beside a timestamp, less than theta's rounding changes the slopes by
// more than the lasso.
class Lasso {
 public:
  // The factor of H on some positions among the entries.
  using Factorise = std::function<Cholesky(const Indices& positions)>;

  Lasso(const Problem& problem, const Point& point, const Indices& entries, Quadratic& quadratic);

  // Coordinate descent finds which entries are 0, and a factor of the support settles the others.
  void solve_directly(const Factorise& factorise);
  // With factors alone, as in Lawson and Hanson's method (1974), for columns so nearly dependent
  // that no move of one coordinate means anything.
  void solve_by_active_set(const Factorise& factorise) { solve_block(all_, factorise); }
  // Coordinate descent and conjugate gradients, until `forcing` of the squared violation is left.
  // Only the positions in `block` are factored, and they move together.
  void solve_iteratively(double forcing, const Indices& block, const Factorise& factorise);

  // Exactly -theta where an entry ends at 0.
  const Vector& step() const { return step_; }
  Index products() const { return products_; }  // and sweeps

 private:
  double x_at(Index at) const { return start_[at] + step_[at]; }
  double slope_at(Index at) { return gradient_[at] + quadratic_.product_at(at); }
  double coordinate_step(Index at);
  // A change of -x lands exactly on 0.
  void move(Index at, double change);
  // These return about the decrease.
  double sweep(const Indices& positions);
  double sweep_at_once(const Indices& positions);
  double solve_block(const Indices& block, const Factorise& factorise);

  // Entries that keep to one side of 0 for a while: all that are not 0, and perhaps some that leave
  // it.
  struct Face {
    Indices positions;
    Vector x, signs, slopes;  // signs are 0 without a lasso; slopes include it
    Index entering = 0;

    // For each, the share of `step` at which it reaches 0 from there.
    Vector crossings(const Vector& from, const Vector& step) const;
  };
  Face face(const Indices& among, bool with_violators);
  // Returns the decrease.
  double settle_directly(const Face& face, Cholesky factor);
  void settle_iteratively(const Face& face, double goal, const Indices& block,
                          const Factorise& factorise);
  void search_projected(const Face& face, const Vector& step);

  const Penalty& penalty_;
  Quadratic& quadratic_;
  Indices all_;   // positions
  Indices rows_;  // of theta, for each position
  const Vector gradient_, start_;
  Vector step_;
  Index products_ = 0;
};

}  // namespace vorofit
