#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// For softmax on many columns: one matrix for all classes, or one for each, with none between them.
// With `sample_rows` above 0, each comes from about that many rows.
Model block_model(const Problem& problem, const Point& point, bool is_shared, double sample_rows);

}  // namespace vorofit
