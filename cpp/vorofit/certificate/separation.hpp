// Whether an unpenalised fit has no finite minimum.
#pragma once

#include "vorofit/certificate/certificate.hpp"

namespace vorofit {

// Tries theta, the solver's last step and the flattest entries as directions that raise some
// margins and lower none. Any of them is proof. So is a step that moves margins while it gains
// nothing that float64 can show: `is_spent` says that the solver is at that point.
bool finds_separation(const Problem& problem, const Point& point, const Table& step, bool is_spent);

// Whether one of the certificate's flat directions moves rows at all. Those rows are then predicted
// with certainty. The other flat directions are dependent columns.
bool moves_rows(const Problem& problem, const Table& flat_directions);

}  // namespace vorofit
