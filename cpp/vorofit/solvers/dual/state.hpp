#pragma once

#include "vorofit/solvers/dual/sweeper.hpp"

namespace vorofit {

// The probabilities Q of dual ascent and the coefficients that go with them, which serve any ridge
// on the same rows. An epoch solves the problem with a second ridge about a centre. With `share`
// the first one's part of the two, and in the products' units,
//
//   weights = X'W (Y - Q) + (1 - share) * centre.
//
// Weights of rows and ridges are divided by the mean weight, to stay within the range of float32.
class DualState {
 public:
  // Starts with Q = Y, and with the intercepts of theta.
  DualState(const Problem& problem, const Table& theta);

  // For a new state: takes Q from the probabilities of theta.
  void adopt(const Table& theta);
  // For a new ridge: draws Q towards Y as far as suits the coefficients.
  void fit_to_ridge(const Problem& problem);
  // Begins an epoch, with the centre past the coefficients by `momentum` times their last move.
  void recentre(const Problem& problem, double share, float momentum);
  // Whether the last move went against the slope at the centre.
  bool has_moved_uphill() const;

  // Of the objective, and of the terms of the certificate's bound, from each row's last visit.
  struct Estimates {
    double value = 0, divergence = 0, pull = 0, imbalance = 0;
    double curvature = 0;  // the mean over the rows, weighted by their stiffness
  };
  Estimates estimate(const Problem& problem) const;

  Table theta() const;
  // The mean of w |x|^2 / ridge, without the stiff columns.
  static double stiffness(const Problem& problem);
  double stiffness() const { return stiffness_; }
  double share() const { return share_; }

  const std::unique_ptr<DualProducts> products;
  Sweeper sweeper;

 private:
  void keep_centre();
  void mend_rounding();
  void recentre_free_weights(const Problem& problem, float momentum);

  Index plain_ = 0;  // a column that is not stiff
  double stiffness_;
  double share_ = 1;
  double largest_square_ = 0;  // of X'W (Y - Q), since it was last summed
  Floats offsets_;             // (1 - share) * centre; empty while the share is 1
  Floats previous_;            // the weights after the epoch before
  Eigen::ArrayXXf previous_free_;
};

}  // namespace vorofit
