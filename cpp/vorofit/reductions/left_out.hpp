#pragma once

#include "vorofit/matrix/pencil.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Leave-one-out for several least-squares fits. Without a row, its residual r would be r / (1 - h),
// where h = w x'(X'WX + the ridge)^-1 x. A row for which 1 - h cancels in any fit is only listed.
struct LeftOut {
  static constexpr const char* kName = "left out";
  std::vector<Pencil> pencils;  // those inverses, fit by fit
  Table thetas;                 // a column for each target of each fit
  bool with_residuals = false;  // the one result that grows with the rows
  auto fields() { return std::tie(pencils, thetas, with_residuals); }

  struct Result {
    Vector squares;                // weighted, for each column of the thetas
    std::vector<Table> residuals;  // prediction - y, in runs of rows
    Index rows = 0;
    Indices doubtful_rows = {};
    auto fields() { return std::tie(squares, residuals, rows, doubtful_rows); }

    void merge(const Result& other) {
      squares += other.squares;
      for (const Index row : other.doubtful_rows) doubtful_rows.push_back(rows + row);
      rows += other.rows;
      residuals.insert(residuals.end(), other.residuals.begin(), other.residuals.end());
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
