// The sums that cost a few products with X.
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/objective/passes.hpp"

namespace vorofit {
namespace {

// Calls sum_part(BlockPass&, visit) for each stripe; visit(action) loads each of its blocks in
// turn.
template <class SumPart>
Sums sum_blocks(const Data& data, const Request& request, Index partial_size,
                const SumPart& sum_part) {
  const Shape& shape = data.matrix->shape;
  const Index classes = request.theta.cols(), lines = classes + request.directions.cols();
  const Index block_rows = most_block_rows(data, lines, Use::products);
  Table storage;
  const Lines coefficients =
      Arrangement(shape, classes).arrange(columns_of(request.theta), storage);
  const double cycles = static_cast<double>(data.rows.count) * shape.product_cycles_per_row(lines);
  return sum_stripes(data.rows.count, block_rows, count_stripes(cycles, partial_size), request.sum,
                     [&](Range part) {
                       BlockPass pass(data, request, coefficients, block_rows, Use::products);
                       return sum_part(pass, [&](const auto& action) {
                         for_each_block(data.rows, part, block_rows, [&](Selection rows) {
                           pass.load(rows);
                           action(rows);
                         });
                       });
                     });
}

void add_moments(BlockPass& pass, Lines weights, std::vector<Table>& moments) {
  pass.add_transposed_product(weights, moments[0]);
  pass.block->map_entries(EntryMap::square);
  pass.add_transposed_product(weights, moments[1]);
}

Sums sum_gradient(const Data& data, const Request& request) {
  const bool with_gradient = request.sum == Sum::gradient;
  return sum_blocks(data, request, with_gradient ? request.theta.size() : 0,
                    [&](BlockPass& pass, const auto& visit) {
                      visit([&](Selection) {
                        pass.compute_scores();
                        pass.apply_loss();
                        if (with_gradient) pass.add_to_gradient();
                      });
                      return pass.finish();
                    });
}

Sums sum_diagonal(const Data& data, const Request& request) {
  return sum_blocks(data, request, 2 * request.theta.size(),
                    [&](BlockPass& pass, const auto& visit) {
                      std::vector<Table> moments(2, pass.arrangement.zeros());
                      visit([&](Selection) {
                        pass.compute_scores();
                        pass.apply_loss();
                        add_moments(pass, pass.lines.curvatures, moments);
                      });
                      for (Table& moment : moments) pass.arrangement.restore(moment);
                      return Sums{{}, {}, {}, std::move(moments)};
                    });
}

Sums sum_hessian_product(const Data& data, const Request& request) {
  const Table& directions = request.directions;
  const Index lines = directions.cols();
  const Arrangement arrangement(data.matrix->shape, lines);
  Table storage;
  const Lines arranged = arrangement.arrange(columns_of(directions), storage);
  return sum_blocks(data, request, directions.size(), [&](BlockPass& pass, const auto& visit) {
    Sums sums{{}, {}, arrangement.zeros(), {Table::Zero(lines, lines)}};
    const Panel scores(lines, pass.lines.scores.stride), weighted(lines, pass.lines.scores.stride);
    visit([&](Selection) {
      const double* weights = pass.lines.weights;
      if (request.loss != Loss::squared) {
        pass.compute_scores();
        pass.apply_loss();
        weights = shared_curvature(pass.lines);
      }
      pass.multiply(directions, arranged, scores);
      for (Index k = 0; k < lines; ++k)
        multiply_lines(scores[k], weights, pass.lines.length, weighted[k]);
      pass.add_transposed_product(weighted, sums.gradient);
      if (lines > 256) poll_interrupt();
      if (request.loss == Loss::squared)
        add_dots(weighted, scores, pass.lines.length, columns_of(sums.tables[0]));
    });
    arrangement.restore(sums.gradient);
    return sums;
  });
}

// Sums of `map` over evenly spread rows, enough of them to tell a column's usual size.
Table sum_over_few_rows(const Data& data, const Request& request, EntryMap map) {
  const auto wanted = static_cast<Index>(4096 / (data.matrix->shape.entries_per_row + 1));
  const Indices few = spread_rows(data.rows, std::clamp<Index>(wanted, 16, 256));
  const Data sample{data.matrix, {}, {}, {}, {0, size_of(few), few.data()}};
  return sum_blocks(sample, request, request.theta.size(),
                    [&](BlockPass& pass, const auto& visit) {
                      Sums sums{{}, {}, pass.arrangement.zeros(), {}};
                      visit([&](Selection) {
                        pass.block->map_entries(map);
                        pass.add_transposed_product({pass.lines.weights, 0, 1}, sums.gradient);
                      });
                      return sums;
                    })
      .gradient;
}

}  // namespace

Sums sum_products(const Data& data, const Request& request) {
  if (request.sum == Sum::diagonal) return sum_diagonal(data, request);
  if (request.sum == Sum::hessian_product) return sum_hessian_product(data, request);
  return sum_gradient(data, request);
}

// request.theta has no rows, and a column for each class to count.
Sums sum_survey(const Data& data, const Request& request) {
  const Index classes = request.theta.cols();
  const Request one_line{Sum::survey, Loss::squared,
                         Table::Zero(data.matrix->shape.columns + 1, 1)};
  Sums sums = sum_blocks(
      data, one_line, 2 * one_line.theta.size(), [&](BlockPass& pass, const auto& visit) {
        Sums part{{}, Vector::Zero(classes), {}, std::vector<Table>(2, pass.arrangement.zeros())};
        visit([&](Selection rows) {
          add_moments(pass, {pass.lines.weights, 0, 1}, part.tables);
          for (Index i = 0; i < rows.count && classes > 0; ++i) {
            part.weights[static_cast<Index>(pass.lines.targets[0][i])] += pass.lines.weights[i];
          }
        });
        return part;
      });
  sums.tables.push_back(sum_over_few_rows(data, one_line, EntryMap::exponent));
  sums.tables.push_back(sum_over_few_rows(data, one_line, EntryMap::is_nonzero));
  return sums;
}

}  // namespace vorofit
