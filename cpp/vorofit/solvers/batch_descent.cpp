#include "vorofit/solvers/batch_descent.hpp"

#include <cmath>

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {
namespace {

constexpr double kDivergentRise = 10;  // of the cost of all rows; a batch's own is too noisy

struct LargestNorm {
  double square = 0;
  void merge(const LargestNorm& other) { square = std::max(square, other.square); }
};

double largest_squared_norm(const Rows& rows) {
  const Shape& shape = rows.matrix->shape;
  Predictor sums = weights_alone(shape.columns);
  sums.theta.topRows(shape.columns).setOnes();
  const Coefficients coefficients(shape, sums);
  return sum_blocks(rows, sums, {},
                    [&](BlockPass& pass) {
                      LargestNorm part;
                      pass.for_each([&](Selection own) {
                        pass.block->map_entries(EntryMap::square);
                        const double* norms = pass.lines.scores[0];
                        pass.multiply(coefficients, pass.lines.scores);
                        part.merge({*std::max_element(norms, norms + own.count)});
                      });
                      return part;
                    })
      .square;
}

// A batch that one thread keeps in cache, from its gradient to its cost.
class ResidentBatch {
 public:
  ResidentBatch(const Rows& rows, Loss loss, Index lines, Index most_rows)
      : loss_(loss),
        dense_(dynamic_cast<const DenseMatrix*>(rows.matrix.get())),
        targets_(rows.targets),
        arrangement_(rows.matrix->shape, lines),
        block_(rows.matrix->make_block(most_rows, lines, Use::products)),
        responses_(rows, {}, 1, most_rows),
        panel_(3 * lines, most_rows),
        totals_(lines, kLanes),
        lines_{0,
               responses_.targets(),
               responses_.weights(),
               panel_.slice(0, lines),
               panel_.slice(lines, lines),
               panel_.slice(2 * lines, lines),
               false} {}

  void load(Selection rows, Selection next) {
    coming_ = next.list ? next : Selection();
    portion_ = divide_up(next.count, kPortions);
    prefetch_some();
    block_->load(rows);
    prefetch_some();
    responses_.load(rows);
    lines_.length = rows.padded();
  }

  double loss_sum(const Table& theta) {
    for (Index k = 0; k < theta.cols(); ++k) fill(lines_.scores[k], lines_.length, 0);
    block_->add_scores(arrangement_.arrange(columns_of(theta), arranged_), lines_.scores);
    prefetch_some();
    store(totals_[0], Lanes{});
    apply_loss(loss_, lines_, totals_);
    return sum(vorofit::load(totals_[0]));
  }

  const Table& gradient_sum(const Table& theta) {
    loss_sum(theta);
    prefetch_some();
    arrangement_.clear(gradient_);
    block_->add_gradient(lines_.scores, arrangement_.lines(gradient_));
    arrangement_.restore(gradient_);
    prefetch_some();
    return gradient_;
  }

 private:
  // Memory takes only so many requests at once, so the next rows are asked for all through a step.
  static constexpr Index kPortions = 6;

  VOROFIT_INLINE void prefetch_some() {
    const Selection some = coming_.slice(0, std::min(portion_, coming_.count));
    coming_ = coming_.slice(some.count, coming_.count - some.count);
    prefetch_rows(targets_, some);
    if (dense_) prefetch_rows(dense_->view(), some);
  }

  const Loss loss_;
  const DenseMatrix* const dense_;
  const View targets_;
  const Arrangement arrangement_;
  const std::unique_ptr<Block> block_;
  Responses responses_;
  const Panel panel_, totals_;
  LossLines lines_;
  Table gradient_, arranged_;
  Selection coming_;
  Index portion_ = 0;
};

// A larger one, which takes two ordinary passes.
class SampledBatch {
 public:
  SampledBatch(const Source& source, Loss loss, Index lines)
      : source_(source), problem_(mean_loss(source, loss, lines)) {
    problem_.factor = 1;
  }

  void load(Selection rows, Selection) {
    problem_.source = source_.sampled(Sample{spread_rows(rows, rows.count)});
  }
  double loss_sum(const Table& theta) const { return problem_.evaluate(theta, Order::value).value; }
  Table gradient_sum(const Table& theta) const { return problem_.evaluate(theta).gradient; }

 private:
  const Source& source_;
  Problem problem_;
};

template <class Batch>
void take_steps(Batch&& batch, const Batches& batches, Index rows, const DescentOptions& options,
                Pace& pace, DescentReport& run, Table& theta) {
  Table velocity = Table::Zero(theta.rows(), theta.cols());
  Selection coming;
  const auto first_of = [&](Selection epochs) {
    return epochs.slice(0, std::min({batches.size, epochs.count, (epochs.count - 1) % rows + 1}));
  };
  for (Index steps = 1; steps <= options.most_steps; ++steps) {
    if (coming.count == 0)
      coming = batches.next_epochs ? batches.next_epochs() : Selection{0, rows};
    Selection own = first_of(coming);
    coming = coming.slice(own.count, coming.count - own.count);
    if (!coming.list && coming.count > 0) own.next = coming.first;
    batch.load(own, first_of(coming));
    const double share = 1 / static_cast<double>(own.count);
    velocity = options.momentum * velocity - run.step * share * batch.gradient_sum(theta);
    theta += velocity;
    run.costs.push_back(share * batch.loss_sum(theta));
    if (options.keeps_path) run.add_to_path(theta);
    if (!std::isfinite(run.costs.back())) return;
    pace.after(steps);
  }
}

}  // namespace

DescentReport descend_in_batches(const Source& source, Loss loss, const Batches& batches,
                                 const DescentOptions& options, Table& theta) {
  const Problem whole = mean_loss(source, loss, theta.cols());
  const Table start = theta;
  const auto cost_at = [&](const Table& at) { return whole.evaluate(at, Order::value).value; };
  const auto safe = [&] {
    const double bound = curvature_bound(loss) * largest_squared_norm(source.rows());
    if (!std::isfinite(bound)) throw NotFinite();
    return (1 - options.momentum) * safe_step(bound);
  };
  DescentReport run{std::isnan(options.step) ? safe() : options.step};
  if (options.keeps_path) run.add_to_path(theta);
  const Index rows = source.shape().rows, lines = theta.cols();
  const double cycles =
      static_cast<double>(batches.size) * source.shape().product_cycles_per_row(lines);
  Pace pace(options, 2 * cycles + static_cast<double>(200 + theta.size()));
  if (count_stripes(cycles) == 1) {
    take_steps(ResidentBatch(source.rows(), loss, lines, round_up(batches.size, kLanes)), batches,
               rows, options, pace, run, theta);
  } else {
    take_steps(SampledBatch(source, loss, lines), batches, rows, options, pace, run, theta);
  }

  if (run.costs.empty() || run.costs.back() <= kDivergentRise * run.costs.front()) return run;
  run.start_cost = cost_at(start);
  if (!std::isfinite(run.start_cost)) throw NotFinite();
  if (cost_at(theta) <= kDivergentRise * run.start_cost) return run;
  if (const double limit = 2 * safe(); run.step > limit || !std::isfinite(run.costs.back()))
    run.stable_step = limit;
  return run;
}

}  // namespace vorofit
