#include "vorofit/solvers/dual/sweeper.hpp"

#include <cmath>
#include <numeric>

#include "vorofit/reductions/responses.hpp"
#include "vorofit/solvers/tuning.hpp"
#include "vorofit/threads/phases.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// Smaller probabilities would end as subnormal numbers, which are slow.
constexpr float kLeastScore = -50, kTiny = 1e-30f;

std::vector<DualRow> dual_rows(const Problem& problem) {
  constexpr Index kBlockRows = 256;
  const Rows& rows = problem.source.rows();
  Responses responses(rows, problem.labels, 1, kBlockRows);
  std::vector<DualRow> found;
  found.reserve(rows.count());
  for_each_block(rows.selection(), {0, rows.count()}, kBlockRows, [&](Selection own) {
    responses.load(own);
    for (Index i = 0; i < own.count; ++i) {
      const auto weight = static_cast<float>(responses.weights()[i] / problem.columns->mean_weight);
      found.push_back({own[i], static_cast<std::int32_t>(responses.targets()[0][i]), weight});
    }
  });
  return found;
}

}  // namespace

Sweeper::Sweeper(const Problem& problem, DualProducts& products)
    : rows(dual_rows(problem)),
      free(problem),
      free_weights(Eigen::ArrayXXf::Zero(products.padded_classes, free.count())),
      free_sums(free_weights),
      free_steps(free_weights),
      products_(products),
      classes_(problem.lines),
      tally_(problem.source.rows().tally),
      probabilities_(size_of(rows) * products.padded_classes),
      free_squares_(Floats::Zero(products.padded_classes)),
      curvatures_(products.block_rows) {
  free_weights.col(0).setConstant(-1e30f);  // which the padding keeps
  const Index size = probabilities_.size(), parts = count_stripes(static_cast<double>(size));
  parallel_for(parts, [&](Index part) {
    const Range own = split(size, part, parts);
    probabilities_.segment(own.begin, own.size()).setZero();
  });
}

template <class Next>
VOROFIT_INLINE void Sweeper::replace_probabilities(Index at, DualRow& row, float* q,
                                                   const Next& next) {
  float* changes = products_.changes(at);
  const float weight = row.weight;
  Singles others{}, given{};
  for (Index k = 0, count = products_.padded_classes; k < count; k += kSingles) {
    const Singles old = load_singles(q + k), now = next(k, old), change = weight * (old - now);
    store(q + k, now);
    store(changes + k, change);
    others += now;
    given += change;
  }
  row.others = sum(others);
  changes[row.label] = -sum(given);
}

// The best q has log q + s (q - old q) = scores - constant, for the row's stiffness s. With
// log(q / p) taken as (q - p) / m, and m the mean of p and the old q, each class moves the share
// 1 / (1 + s m) of the way to c p. The c keeps the sum at 1. Near the optimum this is Newton's
// step.
void Sweeper::step_row(Index at, Index position, float* scratch) {
  DualRow& row = rows[position];
  float* q = probabilities(position);
  const Index count = products_.padded_classes, slices = products_.slices;
  float *p = scratch, *shares = scratch + count, *inverse_sums = shares + count,
        *changes = products_.changes(at);
  const float *steps = free_steps.data(), *first_scores = products_.scores(0, at),
              *start = free_weights.data();
  for (Index column = 1; column < free.count(); ++column) {
    using Line = Eigen::Map<const Floats>;
    const float x = free.value(column, position);
    Eigen::Map<Floats>(p, count) = Line(start, count) + x * free_weights.col(column);
    Eigen::Map<Floats>(scratch + 3 * count, count) =
        Line(steps, count) + x * x * free_steps.col(column);
    start = p;
    steps = scratch + 3 * count;
  }
  const Index slice_step = products_.block_rows * products_.stride;
  Singles largest = broadcast_single(-1e30f);
  for (Index k = 0; k < count; k += kSingles) {
    Singles score = load_singles(start + k);
    for (Index slice = 0; slice < slices; ++slice)
      score += load_singles(first_scores + slice * slice_step + k);
    store(p + k, score);
    largest = max(score, largest);
  }
  const float top = greatest_of(largest), behind = top - p[row.label];
  Singles total{}, classes = single_numbers() - static_cast<float>(row.label);
  for (Index k = 0; k < count; k += kSingles, classes += static_cast<float>(kSingles)) {
    const Singles score = load_singles(p + k) - top,
                  exponential = score < kLeastScore || classes == 0
                                    ? Singles{}
                                    : exp(max(score, broadcast_single(kLeastScore)));
    store(p + k, exponential);
    total += exponential;
  }
  const float of_others = sum(total), of_label = behind > 0 ? std::exp(-behind) : 1,
              inverse = 1 / (of_others + of_label), wrong = of_others * inverse;
  float square = 0;
  for (Index slice = 0; slice < slices; ++slice) square += products_.row_square(slice, at);
  row.square = square;
  row.loss = behind + std::log1p(of_others + (of_label - 1));
  if (mode_ == Mode::following) {
    Eigen::Map<Floats> now(q, count);
    now = Eigen::Map<Floats>(p, count) * inverse;
    row.others = wrong;
    row.curvature = std::max(wrong * (2 - wrong) - now.square().sum(), 0.0f);
    return;
  }

  const float weight = row.weight, damped = damping_ * weight / 2;
  Singles of_old{}, of_new{}, agreement{}, divergence{};
  for (Index k = 0; k < count; k += kSingles) {
    const Singles now = load_singles(p + k) * inverse, old = load_singles(q + k),
                  both = now + old + kTiny;
    const Singles stiff =
        multiply_add(damped * (square + load_singles(steps + k)), both, broadcast_single(1));
    const Singles reciprocal = 1 / (stiff * both), share = reciprocal * both,
                  inverse_sum = reciprocal * stiff;
    store(p + k, now);
    store(shares + k, share);
    store(inverse_sums + k, inverse_sum);
    of_old = multiply_add(share, old, of_old);
    of_new = multiply_add(share, now, of_new);
    agreement = multiply_add(now, min(now, old), agreement);
    divergence = multiply_add((now - old) * inverse_sum, now - old, divergence);
  }
  const float right = of_label * inverse, was_wrong = row.others,
              was_right = std::max(1 - was_wrong, 0.0f), both = right + was_right + kTiny,
              own_square = square + steps[row.label], share = 1 / (1 + damped * own_square * both);
  const float scale = (sum(of_old) + share * was_right) / (sum(of_new) + share * right);
  Singles of_entropy{}, of_weights{};
  replace_probabilities(at, row, q, [&](Index k, Singles old) {
    const Singles change = load_singles(shares + k) * (scale * load_singles(p + k) - old);
    of_entropy = multiply_add(change * load_singles(inverse_sums + k), change, of_entropy);
    of_weights = multiply_add(change * (square + load_singles(steps + k)), change, of_weights);
    return max(old + change, Singles{});
  });
  const float moved = changes[row.label] / weight;
  row.curvature = std::max(wrong + right * std::max(wrong, was_wrong) - sum(agreement), 0.0f);
  row.divergence = sum(divergence) + (wrong - was_wrong) * (wrong - was_wrong) / both;
  curvatures_[at] = {2 * weight * (sum(of_entropy) + moved * moved / both),
                     weight * weight * (sum(of_weights) + moved * moved * own_square)};
}

void Sweeper::move_free_weights(Range classes) {
  for (Index k = classes.begin; k < classes.end; k += kSingles) {
    Singles square{};
    for (Index column = 0; column < free.count(); ++column) {
      Singles total{};
      for (Index at = 0; at < turn_.moved.count; ++at) {
        const float x = column == 0 ? 1 : free.value(column, moved_positions_[at]);
        total += x * load_singles(products_.changes(at) + k);
      }
      const Singles move = total * load_singles(&free_steps(k, column));
      store(&free_weights(k, column), load_singles(&free_weights(k, column)) + move);
      store(&free_sums(k, column), load_singles(&free_sums(k, column)) + total);
      square += total * move;
    }
    store(&free_squares_[k], square);
  }
}

// A block's rows all saw the same weights, so rows that pull the same way overshoot together.
bool Sweeper::shortens_block() {
  const Index count = turn_.moved.count;
  if (count < 2 || turn_.is_repeat || mode_ != Mode::stepping) return false;
  Curvatures alone;
  for (Index at = 0; at < count; ++at) {
    alone.of_entropy += curvatures_[at].of_entropy;
    alone.of_weights += curvatures_[at].of_weights;
  }
  if (!(alone.of_weights > 0)) return false;
  const float together = products_.moved_square() + free_squares_.sum();
  const float length =
      (alone.of_entropy + damping_ * alone.of_weights) / (alone.of_entropy + together);
  damping_ = std::max(1.0f, damping_ + kDampingRate * (together / alone.of_weights - damping_));
  if (!(length < kShortestBlockStep)) return false;
  for (Index at = 0; at < count; ++at) {
    const Index position = moved_positions_[at];
    const float back = (1 - length) / rows[position].weight, *changes = products_.changes(at);
    replace_probabilities(at, rows[position], probabilities(position), [&](Index k, Singles old) {
      return max(old + back * load_singles(changes + k), Singles{});
    });
  }
  return true;
}

void Sweeper::state_residuals(Index at, const DualRow& row, const float* q) {
  Eigen::Map<Floats> changes(products_.changes(at), products_.padded_classes);
  changes = -row.weight * Eigen::Map<const Floats>(q, changes.size());
  changes[row.label] = -changes.sum();
}

void Sweeper::sweep(const Indices& order) { run(order, Mode::stepping); }
void Sweeper::follow_scores() { run_over_all(Mode::following); }

void Sweeper::sum_again() {
  const Eigen::ArrayXXf kept_free = free_weights;
  Floats kept_weights = std::exchange(products_.weights, Floats::Zero(products_.weights.size()));
  products_.sums = Floats();
  free_sums.setZero();
  run_over_all(Mode::summing);
  products_.sums = std::exchange(products_.weights, std::move(kept_weights));
  free_weights = kept_free;
}

void Sweeper::run_over_all(Mode mode) {
  Indices order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  run(order, mode);
}

void Sweeper::draw_towards_labels(float kept) {
  free_sums *= kept;
  probabilities_ *= kept;
  for (DualRow& row : rows) row.others *= kept;
}

// Turns of the products alternate with the steps of the block that they scored.
void Sweeper::run(const Indices& order, Mode mode) {
  mode_ = mode;
  products_.prepare();
  const Index size = size_of(order), block_rows = products_.block_rows,
              classes = products_.padded_classes,
              threads = std::min<Index>(thread_limit(), products_.tasks),
              row_tasks = std::min(threads, block_rows);
  Indices matrix_rows(size);
  for (Index at = 0; at < size; ++at) matrix_rows[at] = rows[order[at]].row;
  const auto block = [&](Index number) {
    const Index first = std::min(number * block_rows, size);
    return Selection{first, std::min(block_rows, size - first), matrix_rows.data()};
  };
  Eigen::ArrayXXf scratch(round_up(4 * classes, 16), row_tasks);
  bool is_turn = false;
  turn_ = {{}, {}, {}, -1};

  const auto next = [&]() -> Index {
    if (is_turn && shortens_block()) {
      turn_.is_repeat = true;
      return products_.tasks;
    }
    if (!(is_turn = !is_turn)) return turn_.scored.count > 0 ? row_tasks : 0;
    moved_positions_ = order.data() + turn_.scored.first;
    const Index number = turn_.number + 1;
    turn_ = {mode == Mode::following ? Selection{} : turn_.scored, block(number), block(number + 1),
             number};
    return products_.tasks;
  };
  run_phases(threads, next, [&](Index task) {
    if (is_turn) return move_free_weights(products_.run(task, turn_));
    for (Range own = split(turn_.scored.count, task, row_tasks); own.size() > 0; ++own.begin) {
      if (own.begin < turn_.coming.count) {
        const Index coming = order[turn_.coming.first + own.begin];
        __builtin_prefetch(&rows[coming], 1);
        for (Index k = 0; k < classes; k += 16) __builtin_prefetch(probabilities(coming) + k, 1);
      }
      const Index position = order[turn_.scored.first + own.begin];
      mode == Mode::summing ? state_residuals(own.begin, rows[position], probabilities(position))
                            : step_row(own.begin, position, &scratch(0, task));
    }
  });
  if (tally_) *tally_ += size;
}

}  // namespace vorofit
