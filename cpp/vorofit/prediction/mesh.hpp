// The labels of a mesh, row by row, equal at every pixel to predict_labels of its point.
#pragma once

#include "vorofit/prediction/batch.hpp"
#include "vorofit/prediction/feature_maps.hpp"

namespace vorofit {

struct Mesh {
  Eigen::Map<const Vector> xs, ys;  // finite, in any order
};

// For a model of (x, y).
void predict_mesh(const Mesh& mesh, const LinearModel& model, const LabelWriter& writer);

// For a model of x, y and what append_features adds to them.
void predict_mapped_mesh(const Mesh& mesh, Lines centres, const LinearModel& model,
                         const LabelWriter& writer);

}  // namespace vorofit
