// The errors of many least-squares fits, with each row left out in turn.
#pragma once

#include "vorofit/solvers/least_squares/digest.hpp"

namespace vorofit {

// The first two have a column for each target of each ridge of each degree.
struct LeftOutErrors {
  Vector squares;
  Table residuals;  // prediction - y, if they were asked for
  // For each degree, the increasing rows that `squares` lacks: only a fit without one can tell.
  std::vector<Indices> doubtful_rows;
  Vector are_sure;  // 1 or 0, for the fit of each ridge of each degree
  // Like `squares`, for those rows, where many fits without one are equally good and the basis of
  // all rows gives one of them. Otherwise NaN.
  Vector stand_ins = {};
  std::vector<std::vector<Vector>> doubtful_variables = {};  // as in LeftOut, of remote rows
};

// The ridges increase. Without a digest, the rows are local and go through X X'.
LeftOutErrors leave_one_out(const Source& source, const Digest* digest,
                            const LeastSquaresObjective& objective, const Indices& degrees,
                            const Vector& ridges, bool with_residuals, Table* kernel);

}  // namespace vorofit
