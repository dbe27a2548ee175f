#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// For softmax on many columns, as in linear discriminant analysis: each class has its own mean,
// weighted by its curvature, and all have one scatter matrix about their means. With `sample_rows`
// above 0, these come from about that many rows.
Model shared_model(const Problem& problem, const Point& point, double sample_rows);

}  // namespace vorofit
