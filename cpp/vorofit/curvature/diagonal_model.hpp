#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// The diagonal of the centred columns: for sparse text, and for independent columns.
Model diagonal_model(const Problem& problem, const Point& point);

}  // namespace vorofit
