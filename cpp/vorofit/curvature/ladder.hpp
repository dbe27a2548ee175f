// The models of the Hessian in order of cost, with what each costs.
#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

enum class Level { diagonal, low_rank, shared, per_class, full };

bool applies(const Problem& problem, Level level);

struct ModelCost {
  double build_cycles, solve_cycles, bytes;
};
// Below and in build_model, `sample_rows` of 0 means all.
ModelCost model_cost(const Problem& problem, Level level, double sample_rows);

// The order of a point that has the sums of this model, where there is one.
Order order_of(Level level);

// From the rows of `from`, which is the problem or a sample of it. The three cheapest models cannot
// hold nearly dependent columns, so they get the true Hessian of `exact_entries` as well.
Model build_model(const Problem& problem, const Problem& from, const Point& point, Level level,
                  double sample_rows, const Indices& exact_entries);

}  // namespace vorofit
