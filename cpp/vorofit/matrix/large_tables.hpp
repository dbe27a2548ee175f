// The first write to a large table can take seconds, as the system finds its pages. These answer
// Ctrl-C meanwhile.
#pragma once

#include <algorithm>

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/types.hpp"

namespace vorofit {

// Calls work(j) for each j below `count`, where one call touches about `length` numbers.
template <class Work>
void for_each_column(Index count, Index length, const Work& work) {
  constexpr Index kNumbersPerPoll = 1 << 20;
  for (Index j = 0, touched = 0; j < count; ++j) {
    work(j);
    if ((touched += length) < kNumbersPerPoll) continue;
    touched = 0;
    poll_interrupt();
  }
}

// An expression of Eigen's that is cheap for each entry, such as a block or Table::Zero.
template <class Expression>
Table evaluated(const Expression& expression) {
  Table table(expression.rows(), expression.cols());
  for_each_column(table.cols(), table.rows(), [&](Index j) { table.col(j) = expression.col(j); });
  return table;
}

}  // namespace vorofit
