// The test errors of many least-squares fits: in folds, or with each row left out in turn.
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
  bool has_converged = true;
  std::vector<Table> coefficients = {};  // of each candidate, if they were asked for
};

// Both parts are of one kind.
Trial try_candidates(Part train, Part test, const LeastSquaresObjective& objective,
                     const std::vector<Candidate>& candidates, const LeastSquaresOptions& options,
                     bool with_coefficients);

// The least lasso under which every coefficient is 0.
double largest_lasso(Part part, const LeastSquaresObjective& objective);

// Both have a column for each target of each ridge of each degree.
struct LeftOutErrors {
  Vector squares;
  Table residuals;             // prediction - y, if they were asked for
  Indices doubtful_rows = {};  // as in LeftOut
  bool has_converged = true;
};

// The ridges increase. Without a digest, the rows are local and go through X X'; the errors are
// then infinite where that is singular.
LeftOutErrors leave_one_out(const Source& source, const Digest* digest,
                            const LeastSquaresObjective& objective, const Indices& degrees,
                            const Vector& ridges, bool with_residuals, Table* kernel);

}  // namespace vorofit
