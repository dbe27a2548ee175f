#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// For softmax on many columns: each class's own block of the Hessian, with none between them. With
// `sample_rows` above 0, each comes from about that many rows.
Model class_model(const Problem& problem, const Point& point, double sample_rows);

}  // namespace vorofit
