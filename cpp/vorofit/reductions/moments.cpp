#include "vorofit/reductions/moments.hpp"

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

namespace {

// Spoils the block.
void add_moments(BlockPass& pass, Lines weights, Moments::Result& moments) {
  pass.add_transposed_product(weights, moments.sums);
  pass.block->map_entries(EntryMap::square);
  pass.add_transposed_product(weights, moments.squares);
}

// Sums over evenly spread rows, enough of them to tell a column's usual size.
Moments::Result sum_exponents_and_nonzeros(const Rows& rows, const Predictor& plain) {
  const auto wanted = static_cast<Index>(4096 / (rows.matrix->shape.entries_per_row + 1));
  const Sample few{spread_rows(rows.selection(), std::clamp<Index>(wanted, 16, 256))};
  const Rows sample{rows.matrix, {}, {}, {}, borrowed(few)};
  return sum_blocks(sample, plain, {plain.theta.size()}, [&](BlockPass& pass) {
    Moments::Result part{plain.theta, plain.theta};
    pass.for_each([&](Selection own) {
      pass.block->map_entries(EntryMap::exponent);
      pass.add_transposed_product({pass.lines.weights, 0, 1}, part.sums);
      pass.block->load(own);
      pass.block->map_entries(EntryMap::is_nonzero);
      pass.add_transposed_product({pass.lines.weights, 0, 1}, part.squares);
    });
    return part;
  });
}

}  // namespace

Moments::Result Moments::over(const Rows& rows) const {
  const Arrangement arrangement(rows.matrix->shape, predictor.lines());
  return sum_blocks(rows, predictor, {2 * predictor.theta.size()}, [&](BlockPass& pass) {
    Result part{arrangement.zeros(), arrangement.zeros()};
    pass.for_each([&](Selection) {
      pass.apply_loss();
      add_moments(pass, pass.lines.curvatures, part);
    });
    arrangement.restore(part.sums);
    arrangement.restore(part.squares);
    return part;
  });
}

Census::Result Census::over(const Rows& given) const {
  Rows rows = given;
  if (!with_class_weights) rows.class_weights = Vector();
  const Predictor plain = weights_alone(rows.matrix->shape.columns);
  Result result = sum_blocks(rows, plain, {2 * plain.theta.size()}, [&](BlockPass& pass) {
    Result part{{plain.theta, plain.theta},
                Vector::Zero(classes),
                Vector::Zero(with_maxima ? plain.theta.rows() : 0),
                {},
                {}};
    pass.for_each([&](Selection own) {
      if (with_maxima) pass.block->raise_maxima(part.maxima.data());
      add_moments(pass, {pass.lines.weights, 0, 1}, part.moments);
      for (Index i = 0; i < own.count && classes > 0; ++i)
        part.class_weights[static_cast<Index>(pass.lines.targets[0][i])] += pass.lines.weights[i];
    });
    return part;
  });
  const auto [exponents, nonzeros] = sum_exponents_and_nonzeros(rows, plain);
  result.exponents = exponents;
  result.nonzeros = nonzeros;
  return result;
}

}  // namespace vorofit
