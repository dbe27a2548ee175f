#pragma once

#include "vorofit/curvature/centred_diagonal.hpp"

namespace vorofit {

// The diagonal of the centred columns: for sparse text, and for independent columns.
Model diagonal_model(const Problem& problem, const Point& point);
Model diagonal_model(const Penalty& penalty, CentredDiagonal diagonal);

}  // namespace vorofit
