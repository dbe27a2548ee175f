#include "vorofit/reductions/tilt.hpp"

#include "vorofit/losses/link.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {
namespace {

// Of one thread. A `mass` is w P for one class, and `moved` is w (Q - P).
struct Tally {
  Lanes divergence{}, least_ratio{};

  // With u = (q - p) / p, q log(q / p) - (q - p) is at most p (u^2 / 2) max(1, 1 - u).
  void add(Lanes mass, Lanes moved) {
    const Lanes ratio = moved == 0 ? Lanes{} : moved / mass;
    divergence += moved * ratio * max(1 - ratio, broadcast(1));
    least_ratio = min(ratio, least_ratio);
  }
};

auto is_too_far(Lanes mass, Lanes moved) { return abs(moved) > Tilt::kLargestRatio * mass; }

}  // namespace

Tilt::Result Tilt::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const Index lines = theta.cols();
  const Arrangement arrangement(shape, lines);
  const Table scaled_step = factor * step;
  const Coefficients of_theta(shape, theta, precise), of_step(shape, scaled_step);
  const bool is_at_anchor =
      anchor.softening == 0 && anchor.precise == precise && theta == anchor.theta;
  const bool moves_columns = step.topRows(shape.columns).any();
  const PassSize work{theta.size(), 0, shape.product_cycles_per_row(lines)};
  return sum_blocks(rows, anchor, work, [&](BlockPass& pass) {
    Table change = arrangement.zeros();
    const Panel scores(lines, pass.block_rows), moved(lines, pass.block_rows),
        lost(2, pass.block_rows);
    std::optional<PreciseColumns> precise_change;
    if (!precise.empty())
      precise_change.emplace(of_theta.precise, lines, lines > 1, pass.block_rows);
    Tally tally;
    double unused_trace = 0;
    pass.for_each([&](Selection) {
      const LossLines& loss = pass.lines;
      if (anchor.loss != Loss::squared) pass.apply_loss();
      if (moves_columns) {
        pass.multiply(of_step, scores);
      } else {
        for (Index k = 0; k < lines; ++k)
          fill(scores[k], loss.length, scaled_step(shape.columns, k));
      }
      lines > 1 ? apply_curvature(loss, scores, moved)
                : multiply_lines(scores[0], loss.curvatures[0], loss.length, moved[0]);
      if (anchor.loss == Loss::logistic || (lines > 1 && !is_at_anchor))
        pass.multiply(of_theta, scores);
      for (Index at = 0; at < loss.length; at += kLanes) {
        Lanes weight = load(loss.weights + at), curvature{};
        if (pass.boosts) weight /= load(pass.boosts + at);
        if (anchor.loss == Loss::squared) {
          const Lanes mass = load(moved[0] + at);
          tally.divergence += mass == 0 ? Lanes{} : mass * (mass / weight);
          store(lost[0] + at, Lanes{});
          continue;
        }
        if (lines == 1) {
          const Logistic link(load(scores[0] + at));
          Lanes mass = load(moved[0] + at);
          const auto stays = is_too_far(weight * link.rest * link.inverse, mass);
          store(moved[0] + at, mass = stays ? Lanes{} : mass);
          store(lost[0] + at, stays ? load(loss.curvatures[0] + at) : Lanes{});
          tally.add(weight * link.probability(), mass);
          tally.add(weight * link.complement(), -mass);
          continue;
        }
        // What a class does not give or take is shared by all, in proportion.
        const Lanes inverse =
            is_at_anchor ? broadcast(1) : exponentiate(scores, at, loss.probabilities).inverse;
        Lanes shared{};
        for (Index k = 0; k < lines; ++k) {
          const Lanes mass = load(moved[k] + at);
          const auto stays = is_too_far(weight * inverse * load(loss.probabilities[k] + at), mass);
          shared += stays ? mass : Lanes{};
          curvature += stays ? 2 * load(loss.curvatures[k] + at) : Lanes{};
          store(moved[k] + at, stays ? Lanes{} : mass);
        }
        store(lost[0] + at, curvature);
        for (Index k = 0; k < lines; ++k) {
          const Lanes probability = inverse * load(loss.probabilities[k] + at);
          store(moved[k] + at, load(moved[k] + at) + shared * probability);
          tally.add(weight * probability, load(moved[k] + at));
        }
      }
      pass.add_transposed_product(moved, change);
      if (precise_change) precise_change->add_gradient(*pass.block, moved, loss.length);
      if (sum_line(lost[0], loss.length) == 0) return;
      pass.block->map_entries(EntryMap::square);
      fill(lost[1], loss.length, inverse_diagonal[shape.columns]);
      pass.block->add_scores({inverse_diagonal.data(), 0, 1}, lost.slice(1, 1));
      multiply_lines(lost[0], lost[1], loss.length, lost[0]);
      unused_trace += factor * sum_line(lost[0], loss.length);
    });
    arrangement.restore(change);
    return Result{std::move(change), precise_change ? precise_change->gradient() : PreciseTable(),
                  sum(tally.divergence) / 2, least_of(tally.least_ratio), unused_trace};
  });
}

}  // namespace vorofit
