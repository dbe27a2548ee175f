// Whether dual ascent should beat the quasi-Newton solver, by the passes that each usually needs.
#pragma once

#include "vorofit/problem/problem.hpp"

namespace vorofit {

bool suits_dual_ascent(const Problem& problem);

// To the default tolerance, at this mean load.
double usual_dual_passes(double load);
// The passes of dual ascent that would cost as much as a usual quasi-Newton fit.
double affordable_dual_passes(const Problem& problem, double stiffness);

}  // namespace vorofit
