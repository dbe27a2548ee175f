// The labels of a mesh, row by row, equal at every pixel to predict_labels of its point.
#pragma once

#include "vorofit/prediction/batch.hpp"

namespace vorofit {

struct Mesh {
  Eigen::Map<const Vector> xs, ys;  // finite, in any order
};

// For a model of (x, y).
void predict_mesh(const Mesh& mesh, const LinearModel& model, const LabelWriter& writer);

// For a model of x, y and then the distances to `centres` (lines of two); or with no centres, of
// x, y, x^2 and y^2.
void predict_mapped_mesh(const Mesh& mesh, Lines centres, const LinearModel& model,
                         const LabelWriter& writer);

}  // namespace vorofit
