// Labels from float32 scores, wherever their rounding cannot have changed the winner.
#pragma once

#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {

// Whether that is quicker than float64.
bool suits_screening(const Matrix& matrix, Selection rows, const LinearModel& model);

// Writes the labels that are certain, and returns the positions of the others among `rows`.
Indices screen_labels(const DenseMatrix& matrix, Selection rows, const LinearModel& model,
                      const LabelWriter& writer);

}  // namespace vorofit
