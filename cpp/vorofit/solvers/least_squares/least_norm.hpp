#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

// The c that minimises |basis c - targets|, for independent columns of any scale.
Table project(const Table& basis, const Table& targets);

// The part of the targets that those columns explain; 0 if there are none.
Table part_along(const Table& basis, const Table& targets);

}  // namespace vorofit
