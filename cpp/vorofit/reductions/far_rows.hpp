#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// A few rows of X: a sample that shows where most lie, and the farthest from there in each column.
struct FarRows {
  static constexpr Index kMostOutliers = 64;  // one more is kept, to show where the rest begin

  // Beyond which a value is an outlier.
  struct Fences {
    Vector centres, distances;

    // The rows with no outlier.
    Table within(const Table& rows) const;
    // Above 1 for an outlier.
    double ratio(Index column, double value) const {
      return std::abs(value - centres[column]) / distances[column];
    }
  };

  Table rows;
  Vector keys;  // the sample is the rows with the least, so that parts merge by their sizes
  auto fields() { return std::tie(rows, keys); }

  // `points` are Leja's, which span each column; `skipped` columns are read as 0. It reads all rows
  // only if those show an outlier, or a value beyond the sample's in a column of few values.
  static FarRows of(const Rows& rows, const Table& points, const Indices& skipped);
  void merge(const FarRows& other);
  Table sample() const;
  void forget(const Vector& row);  // whose skipped columns are 0
  // For a polynomial with those Leja points, which are one more than its degree.
  Fences fences(const Table& points) const;
};

}  // namespace vorofit
