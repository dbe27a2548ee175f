// Gradient descent on a few rows at a time.
#pragma once

#include "vorofit/solvers/descent.hpp"

namespace vorofit {

struct Batches {
  Index size = 0;
  // Gives the rows of the next epochs, one after another, valid until it is called again. Without
  // it, each epoch takes the rows in their order.
  std::function<Selection()> next_epochs = {};
};

// On mean_loss, for local rows. The costs are those of each step's own batch. The safe step is
// (1 - momentum) / (a bound on the curvature of any one row).
DescentReport descend_in_batches(const Source& source, Loss loss, const Batches& batches,
                                 const DescentOptions& options, Table& theta);

}  // namespace vorofit
