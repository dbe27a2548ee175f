#pragma once

#include "vorofit/objective/objective.hpp"

namespace vorofit {

struct WorkingSet {
  Indices columns;   // increasing
  Indices rows;      // of theta: the columns, then the intercept
  bool is_complete;  // no column outside wants to enter
};

// The columns in use, and up to as many again of those that most want to enter.
WorkingSet choose_working_set(const Objective& objective, const Point& point);

// The entries of theta that are in use or want to be.
Indices active_entries(const Objective& objective, const Point& point);

}  // namespace vorofit
