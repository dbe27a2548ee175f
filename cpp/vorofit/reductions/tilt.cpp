#include "vorofit/reductions/tilt.hpp"

#include "vorofit/losses/link.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

Tilt::Result Tilt::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const Index lines = theta.cols();
  const Arrangement arrangement(shape, lines);
  const Table scaled_step = factor * step;
  const Coefficients of_theta(shape, theta, precise), of_step(shape, scaled_step);
  const bool is_at_anchor = anchor.softening == 0 && theta == anchor.theta;
  const PassSize work{theta.size(), 0, shape.product_cycles_per_row(lines)};
  return sum_blocks(rows, anchor, work, [&](BlockPass& pass) {
    Table change = arrangement.zeros();
    const Panel scores(lines, pass.block_rows), moved(lines, pass.block_rows);
    Lanes divergence{}, least{};
    // With u = (q - p) / p, q log(q / p) - (q - p) is at most p (u^2 / 2) max(1, 1 - u).
    const auto add = [&](Lanes mass, Lanes moved_mass) {
      const Lanes ratio = moved_mass == 0 ? Lanes{} : moved_mass / mass;
      divergence += moved_mass * ratio * max(1 - ratio, broadcast(1));
      least = min(ratio, least);
    };
    pass.for_each([&](Selection) {
      const LossLines& loss = pass.lines;
      pass.apply_loss();
      pass.multiply(of_step, scores);
      lines > 1 ? apply_curvature(loss, scores, moved)
                : multiply_lines(scores[0], loss.curvatures[0], loss.length, moved[0]);
      pass.add_transposed_product(moved, change);
      if (lines == 1 || !is_at_anchor) pass.multiply(of_theta, scores);
      for (Index at = 0; at < loss.length; at += kLanes) {
        Lanes weight = load(loss.weights + at);
        if (pass.boosts) weight /= load(pass.boosts + at);
        if (lines == 1) {
          const Logistic link(load(scores[0] + at));
          add(weight * link.probability(), load(moved[0] + at));
          add(weight * link.complement(), -load(moved[0] + at));
          continue;
        }
        if (!is_at_anchor) weight *= exponentiate(scores, at, loss.probabilities).inverse;
        for (Index k = 0; k < lines; ++k)
          add(weight * load(loss.probabilities[k] + at), load(moved[k] + at));
      }
    });
    arrangement.restore(change);
    return Result{std::move(change), sum(divergence) / 2, least_of(least)};
  });
}

}  // namespace vorofit
