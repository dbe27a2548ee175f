#pragma once

#include "vorofit/matrix/pencil.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Leave-one-out for several least-squares fits. Without a row, its residual r would be r / (1 - h),
// where h = w x'(X'WX + the ridge)^-1 x. A row for which 1 - h cancels in any fit of a
// group is only listed for that group.
struct LeftOut {
  static constexpr const char* kName = "left out";
  Transform basis;              // of x
  std::vector<Pencil> pencils;  // those inverses, fit by fit
  Table thetas;                 // a column for each target of each fit
  Vector least_freedoms;        // of 1 - h, for each group of equally many fits, one after another
  bool with_residuals = false;  // the one result that grows with the rows
  auto fields() { return std::tie(basis, pencils, thetas, least_freedoms, with_residuals); }

  struct Result {
    Vector squares;                // weighted, for each column of the thetas
    std::vector<Table> residuals;  // prediction - y, in runs of rows
    Index rows = 0;
    std::vector<Indices> doubtful_rows;                   // by group
    std::vector<std::vector<Vector>> doubtful_variables;  // those rows of X, for a polynomial
    auto fields() { return std::tie(squares, residuals, rows, doubtful_rows, doubtful_variables); }

    void merge(const Result& other) {
      squares += other.squares;
      for (Index group = 0; group < size_of(doubtful_rows); ++group) {
        for (const Index row : other.doubtful_rows[group])
          doubtful_rows[group].push_back(rows + row);
        for (const Vector& variables : other.doubtful_variables[group])
          doubtful_variables[group].push_back(variables);
      }
      rows += other.rows;
      residuals.insert(residuals.end(), other.residuals.begin(), other.residuals.end());
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
