#pragma once

#include <functional>

#include "vorofit/types.hpp"

namespace vorofit {

// Of a positive semi-definite matrix given by its products, by Lanczos's method.
double largest_eigenvalue(Index size, const std::function<Vector(const Vector&)>& multiply);

}  // namespace vorofit
