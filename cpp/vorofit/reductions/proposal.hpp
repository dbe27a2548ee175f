// Sums of probabilities Q that a solver proposes for local rows. The table has a row for each of
// those, in their order, and a column a class. Its entry for a row's label is not read: that class
// has what the others leave.
#pragma once

#include "vorofit/reductions/loss_sum.hpp"

namespace vorofit {

// The mass that Q moves from the labels to other classes.
struct Flows {
  View table;
  Labels labels;

  struct Result {
    Vector surpluses;  // W (Q - Y), summed over the rows
    Table links;       // (k, y): the sum of w q_k q_y over the rows of label y
    Vector outflows;   // the sum of w (1 - q_y) over the rows of each label

    void merge(const Result& other) {
      surpluses += other.surpluses;
      links += other.links;
      outflows += other.outflows;
    }
  };
  Result over(const Rows& rows) const;
};

// Compares Q with a softmax model's P, after q_k has gained q_k q_y (tilts[k] - tilts[y]) from the
// label y.
struct Divergence {
  Predictor predictor;
  View table;
  Vector tilts;

  struct Result {
    LossSum::Result sums;     // the losses of P, but the gradient X'W (Q - Y)
    Vector intercept_slopes;  // those of P
    double divergence = 0;    // the sum of w KL(Q || P)

    void merge(const Result& other) {
      sums.merge(other.sums);
      intercept_slopes += other.intercept_slopes;
      divergence += other.divergence;
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
