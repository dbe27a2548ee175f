#include "vorofit/inference/sandwich.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/scores.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

// An L with L L' = squares. Few groups make them singular, and then so is L, to its last digits.
Table semidefinite_root(const Table& squares) {
  constexpr double kNoise = 1e-7;  // the root of the rounding of a sum of squares
  const auto multiply = [&](const Table& directions) {
    Table crossed = multiply_tables(squares, directions);
    Table inner = inner_products(directions, crossed);
    return Cholesky::Products{std::move(crossed), std::move(inner)};
  };
  return transposed(
      Cholesky::resolved(squares, multiply, kNoise * squares.diagonal().cwiseSqrt()).root());
}

}  // namespace

Sandwich sandwich(const Information& information, Index target, const SandwichKind& kind) {
  const Table& inverse = information.inverse.root;
  Predictor predictor = information.predictor;
  if (predictor.loss == Loss::squared) {
    predictor.theta = information.estimates(target);
    predictor.labels.target = target;
  }
  if (kind.groups == 0) {
    const bool whitens = !information.inverse.is_plain;
    if (whitens) note(Route::whitened_scores);
    const ScoreSquares::Result sums = information.terms.sum(
        ScoreSquares{predictor, whitens || kind.power > 0 ? evaluated(inverse) : Table(),
                     kind.power, kind.has_repeats, whitens});
    Table middle = semidefinite_root(sums.squares);
    if (!whitens) middle = inner_products(inverse, middle);
    return {multiply_tables(inverse, middle), 0, sums.decisive_row};
  }
  Sandwich found;
  Table squares = evaluated(Table::Zero(inverse.cols(), inverse.cols()));
  const Index band = std::max<Index>(thresholds.group_numbers / inverse.rows(), 1);
  for (Index first = 0; first < kind.groups; first += band) {
    const Table sums =
        information.terms.sum(GroupScores{predictor, first, std::min(band, kind.groups - first)})
            .sums;
    if (sums.cols() == 0) continue;
    found.groups += sums.cols();
    const Table whitened = inner_products(inverse, sums);
    const Table more = gram_matrix(DenseMatrix(view_of(whitened).transposed()));
    for_each_column(more.cols(), more.rows(), [&](Index j) { squares.col(j) += more.col(j); });
  }
  mirror_upper(columns_of(squares));
  poll_interrupt();
  found.root = multiply_tables(inverse, semidefinite_root(squares));
  return found;
}

}  // namespace vorofit
