#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Of the stored columns within each class, over the entries that are not 0.
struct ClassRanges {
  static constexpr const char* kName = "class ranges";
  Index classes = 0;
  auto fields() { return std::tie(classes); }

  struct Result {
    Table least, greatest, counts;  // (columns, classes)
    Vector rows;                    // of each class
    auto fields() { return std::tie(least, greatest, counts, rows); }

    void merge(const Result& other) {
      least = least.cwiseMin(other.least);
      greatest = greatest.cwiseMax(other.greatest);
      counts += other.counts;
      rows += other.rows;
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
