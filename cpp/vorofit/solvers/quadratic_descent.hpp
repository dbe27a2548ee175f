#pragma once

#include <optional>

#include "vorofit/solvers/descent.hpp"

namespace vorofit {

// Descent on the mean squared loss through X'X or X X', reading X a few times in all rather than
// once a step. Nothing, with theta unchanged, if that would be slower.
std::optional<DescentReport> descend_on_gram(const Problem& problem, const DescentOptions& options,
                                             Table& theta);

}  // namespace vorofit
