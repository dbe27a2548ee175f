// The test errors of many least-squares fits in one fold.
#pragma once

#include "vorofit/solvers/least_squares/digest.hpp"

namespace vorofit {

// Some rows, as they are or digested.
struct Part {
  const Source* rows = nullptr;
  const Digest* digest = nullptr;

  TargetSums::Result target_sums() const {
    return digest ? digest->target_sums() : rows->sum(TargetSums{});
  }
};

// What a search varies in an objective. Those with a lasso come with the strongest first.
struct Candidate {
  Index degree;
  double ridge, lasso;
};

struct Trial {
  Table errors;  // the weighted squares on the test rows: (targets, candidates)
  TargetSums::Result test;
  Vector are_sure;                       // 1 or 0, for the fit of each candidate
  std::vector<Table> coefficients = {};  // of each candidate, if they were asked for
};

// Both parts are of one kind.
Trial try_candidates(Part train, Part test, const LeastSquaresObjective& objective,
                     const std::vector<Candidate>& candidates, const LeastSquaresOptions& options,
                     bool with_coefficients);

// The least lasso under which every coefficient is 0.
double largest_lasso(Part part, const LeastSquaresObjective& objective);

}  // namespace vorofit
