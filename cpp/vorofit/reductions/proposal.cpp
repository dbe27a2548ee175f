#include "vorofit/reductions/proposal.hpp"

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {
namespace {

// Makes probabilities of the table's rows from `first` on, a line a class, with 0 for each label.
// `others` gets their sums.
void read_proposal(const View& table, Index first, Index count, const double* labels,
                   MutableLines out, double* others) {
  pack(table, {first, count}, out);
  for (Index i = 0; i < count; ++i) out[static_cast<Index>(labels[i])][i] = 0;
  for (Index at = 0; at < count; at += kLanes) {
    Lanes total{};
    for (Index k = 0; k < out.count; ++k) {
      const Lanes q = max(load(out[k] + at), Lanes{});
      store(out[k] + at, q);
      total += q;
    }
    store(others + at, min(total, broadcast(1)));
    if (least_of(-total) >= -1) continue;
    const Lanes inverse = 1 / max(total, broadcast(1));
    for (Index k = 0; k < out.count; ++k) store(out[k] + at, load(out[k] + at) * inverse);
  }
}

}  // namespace

Flows::Result Flows::over(const Rows& rows) const {
  constexpr Index kBlockRows = 32;
  const Index classes = table.columns;
  Rows untallied = rows;
  untallied.tally = nullptr;
  const Index stripes =
      count_stripes(static_cast<double>(3 * rows.count() * classes), classes * classes);
  return sum_stripes(
      untallied, kBlockRows, stripes,
      [&](Range part) {
        Result sums{Vector::Zero(classes), Table::Zero(classes, classes), Vector::Zero(classes)};
        Responses responses(rows, labels, 1, kBlockRows);
        const Panel q(classes, kBlockRows), others(1, kBlockRows), totals(classes, kLanes);
        for (Index k = 0; k < classes; ++k) fill(totals[k], kLanes, 0);
        Index position = part.begin;
        for_each_block(rows.selection(), part, kBlockRows, [&](Selection own) {
          responses.load(own);
          const double *weights = responses.weights(), *own_labels = responses.targets()[0];
          read_proposal(table, std::exchange(position, position + own.count), own.count, own_labels,
                        q, others[0]);
          for (Index i = 0; i < own.count; ++i) {
            const auto label = static_cast<Index>(own_labels[i]);
            const double kept = weights[i] * (1 - others[0][i]);
            double* links = &sums.links(0, label);
            for (Index k = 0; k < classes; ++k) links[k] += kept * q[k][i];
            q[label][i] = -others[0][i];
            sums.outflows[label] += weights[i] * others[0][i];
          }
          for (Index k = 0; k < classes; ++k) {
            for (Index at = 0; at < own.count; at += kLanes)
              store(totals[k], multiply_add(load(weights + at), load(q[k] + at), load(totals[k])));
          }
        });
        for (Index k = 0; k < classes; ++k) sums.surpluses[k] = sum_line(totals[k], kLanes);
        return sums;
      },
      classes * classes);
}

Divergence::Result Divergence::over(const Rows& rows) const {
  const Index classes = table.columns;
  return sum_blocks(
      rows, predictor, {predictor.theta.size(), 0, 6.0 * static_cast<double>(classes)},
      [&](BlockPass& pass) {
        const Panel q(classes, pass.block_rows), others(1, pass.block_rows),
            slopes(classes, kLanes);
        for (Index k = 0; k < classes; ++k) fill(slopes[k], kLanes, 0);
        Lanes divergence{};
        // q log(q / p) - q + p, which is not negative.
        const auto term = [](Lanes now, Lanes p) {
          return (now > 0 ? now * log(now / p) : Lanes{}) + (p - now);
        };
        pass.for_each([&](Selection own) {
          pass.apply_loss();
          const LossLines& lines = pass.lines;
          const double* labels = lines.targets[0];
          read_proposal(table, pass.position, own.count, labels, q, others[0]);
          for (Index at = 0; at < lines.length; at += kLanes) {
            const Lanes weight = load(lines.weights + at), label = load(labels + at),
                        kept = 1 - load(others[0] + at);
            const Lanes own_tilt =
                make_lanes([&](Index lane) { return tilts[static_cast<Index>(label[lane])]; });
            Lanes moved{}, wrong{}, of_label{}, terms{}, k_as_label{};
            for (Index k = 0; k < classes; ++k, k_as_label += 1) {
              const Lanes p = load(lines.probabilities[k] + at), given = load(q[k] + at);
              const Lanes now =
                  p > 0 ? multiply_add(given * kept, tilts[k] - own_tilt, given) : Lanes{};
              moved += now;
              wrong += label == k_as_label ? Lanes{} : p;
              terms += label == k_as_label ? Lanes{} : term(now, p);
              of_label = label == k_as_label ? p : of_label;
              store(slopes[k], load(slopes[k]) + load(lines.scores[k] + at));
              store(lines.scores[k] + at, weight * now);
            }
            for (Index lane = 0; lane < kLanes; ++lane)
              lines.scores[static_cast<Index>(label[lane])][at + lane] =
                  -weight[lane] * moved[lane];
            // Near 1 the label's term would cancel, but it is at most (q - p)^2 / (2 min(q, p)).
            const Lanes least = 1 - max(moved, wrong);
            terms += least > 0.9 ? (moved - wrong) * (moved - wrong) / (2 * least)
                                 : term(max(1 - moved, Lanes{}), of_label);
            divergence += weight > 0 ? weight * terms : Lanes{};
          }
          pass.add_to_gradient();
        });
        return Result{
            pass.finish(),
            Vector::NullaryExpr(classes, [&](Index k) { return sum_line(slopes[k], kLanes); }),
            sum(divergence)};
      });
}

}  // namespace vorofit
