#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

// Rows of A and of the targets, after orthogonal transformations that leave every fit as it was.
//
// One large column swamps A A'. Householder's reflections, largest column first (Businger and
// Golub, 1965), confine each to the first few rows, where it swamps nothing.
class Reflection {
 public:
  // noises[j] is the norm of the noise in column j. What a reflection leaves of a column within
  // that becomes 0.
  Reflection(Table table, Table targets, Vector noises);

  // Takes `direction` to the first row that is left, and clears that row.
  void eliminate(const Vector& direction);
  // Goes on until no column is above `limit` in the rows that are left.
  void reflect_down_to(double limit);

  const Table& table() const { return table_; }
  const Table& targets() const { return targets_; }
  Vector row_noises() const;
  bool has_dropped_noise() const { return has_dropped_noise_; }

 private:
  void reflect(Vector column, double noise);

  Table table_, targets_;
  Vector noises_, remaining_;  // of each column; its norm in the rows that are left
  Index done_ = 0;
  bool has_dropped_noise_ = false;
};

}  // namespace vorofit
