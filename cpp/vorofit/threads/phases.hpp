#pragma once

#include <functional>

#include "vorofit/types.hpp"

namespace vorofit {

constexpr Index kMostPhaseTasks = 256;

// A chain of parallel loops that last microseconds each. next() runs alone between two of them, and
// returns the tasks of the one to come, or 0 at the end. While all `threads` keep up, each runs the
// same share of the tasks every time, so that their data stays in its cache.
void run_phases(Index threads, const std::function<Index()>& next,
                const std::function<void(Index)>& task);

}  // namespace vorofit
