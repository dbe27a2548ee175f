#pragma once

#include "vorofit/matrix/sparse.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {

// The scores of a sparse X that is stored by columns, with a column for each of its rows. Entries
// may come in any order, and more than once.
Table scores_by_columns(const SparseView& transposed, const LinearModel& model);

}  // namespace vorofit
