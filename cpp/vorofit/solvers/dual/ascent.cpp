#include "vorofit/solvers/dual/ascent.hpp"

#include <cmath>

#include "vorofit/routes.hpp"
#include "vorofit/solvers/dual/choice.hpp"

namespace vorofit {

using namespace tuning;

namespace {

DualState& started(const Problem& problem, const Point& point, std::shared_ptr<DualState>& state) {
  const bool is_warm = state || point.gradient.size() > 0;
  if (!state) {
    state = std::make_shared<DualState>(problem, point.theta);
    if (is_warm) state->adopt(point.theta);
  }
  if (is_warm) state->fit_to_ridge(problem);
  return *state;
}

}  // namespace

DualAscent::DualAscent(const Problem& problem, Point& point, std::shared_ptr<DualState>& state)
    : Solver(problem, point),
      state_(started(problem, point, state)),
      proposes_(problem.columns->stiff.empty()),
      affordable_passes_(affordable_dual_passes(problem, state_.stiffness())),
      estimates_(state_.estimate(problem)),
      phases_(problem.shape().rows),
      looseness_(proposes_ ? 1 : kUsualLooseness) {
  note(Route::dual_ascent);
  if (estimates_.curvature == 0) estimates_.curvature = kFirstCurvature;
  for (float& phase : phases_) phase = static_cast<float>(uniform_hash(draws_++));
}

Gaps DualAscent::plan(const Gaps& goal) {
  if (!proposes_ && gap_ > 0 && gap_ * looseness_ <= goal.bound) {
    update_point();
    looseness_ = 1 + forecast_(point_) / gap_;
  }
  return {gap_, gap_ * looseness_};
}

Hint DualAscent::hint() const {
  return proposes_ ? Hint{nullptr, nullptr, state_.sweeper.proposal()} : Hint{};
}

void DualAscent::update_point() {
  if (std::exchange(is_point_current_, true)) return;
  point_ = {state_.theta()};
  if (proposes_) return;
  remove_common_shift(point_.theta);
  point_ = problem_.evaluate(std::move(point_.theta));
}

void DualAscent::recentre() {
  double share = state_.share();
  const double wanted = kMeanLoad / (state_.stiffness() * estimates_.curvature + 1e-300);
  if (wanted < share / kShareSlack || wanted > share * kShareSlack)
    share = history_.empty()
                ? wanted
                : std::clamp(wanted, share / kMostShareChange, share * kMostShareChange);
  if (share * kShareSlack > 1) share = 1;
  // Momentum starts again once it points uphill (O'Donoghue and Candes, 2015).
  if (history_.empty() || state_.has_moved_uphill()) momentum_steps_ = 0;
  const auto steps = static_cast<double>(momentum_steps_++);
  const double root = std::sqrt(share),
               momentum = std::min((1 - root) / (1 + root), steps / (steps + 3));
  state_.recentre(problem_, share, static_cast<float>(momentum));
}

// For each row, its visits in the next epoch: by its load, and by how much it has still to gain.
Floats DualAscent::visits() const {
  const std::vector<DualRow>& rows = state_.sweeper.rows;
  const Index count = size_of(rows);
  Floats counts(count), squares(count), loads(count), needs(count);
  for (Index at = 0; at < count; ++at) {
    const DualRow& row = rows[at];
    counts[at] = row.weight > 0;
    squares[at] = row.weight * row.square;
    loads[at] = row.curvature;
    needs[at] = row.weight * row.divergence;
  }
  // The rows' squares are from before the share changed.
  loads *=
      squares / (squares.mean() + 1e-30f) * static_cast<float>(state_.share() * state_.stiffness());
  if (size_of(history_) < kFullEpochs) return counts * (1 + kVisitsPerLoad * loads);
  // While the scores move far, a row that had nothing to gain soon may have.
  needs = (needs * (1 + loads)).sqrt();
  const auto least = static_cast<float>(
      std::clamp(kLeastVisitsPerRootGap * std::sqrt(gap_), double{kLeastVisits}, 1.0));
  return counts * (least + kVisitsPerLoad * loads +
                   kVisitsPerNeed * (1 + kLeastVisits - least) / (needs.mean() + 1e-30f) * needs);
}

// An epoch has several rounds, each in a random order. A row's visits are evenly spaced over them.
Indices DualAscent::order_of(Floats rates) {
  const Index count = rates.size(), block_rows = state_.products->block_rows;
  const float rounds = std::clamp(std::ceil(rates.maxCoeff()), 1.0f, kMostRounds);
  rates = (rates / rounds).min(1.0f);
  // By each row's visits rather than by each round's rows: most rows have one visit or none.
  std::vector<Indices> by_round(static_cast<Index>(rounds));
  for (Index at = 0; at < count; ++at) {
    const float start = phases_[at], end = start + rounds * rates[at];
    for (float visit = 1; visit < end; ++visit) {
      Indices& round =
          by_round[static_cast<Index>(std::min((visit - start) / rates[at], rounds - 1))];
      round.push_back(at);
      std::swap(
          round.back(),
          round[static_cast<Index>(uniform_hash(draws_++) * static_cast<double>(size_of(round)))]);
    }
    phases_[at] = end - std::floor(end);
  }
  Indices order, last_blocks(count, -1);
  for (const Indices& round : by_round) {
    for (const Index at : round) {
      const Index block = size_of(order) / block_rows;
      if (std::exchange(last_blocks[at], block) != block) order.push_back(at);
    }
  }
  return order;
}

bool DualAscent::is_on_course() const {
  if (!(gap_ < kInfinity)) return false;
  if (size_of(history_) <= kFullEpochs) return true;
  if (history_[size_of(history_) - 2].least_gap < kLeastDualGap) return false;
  const Progress &now = history_.back(), &before = history_[size_of(history_) - 3];
  const double usual = usual_dual_passes(state_.stiffness() * now.curvature);
  // The curvature falls for as long as the classes go on separating. Then the load is known.
  if (now.curvature > std::max(kSettledCurvature * before.curvature, kLeastSettledCurvature) &&
      usual - now.passes > affordable_passes_ && now.least_gap > kNearDualGap)
    return false;
  const auto earlier = std::find_if(history_.rbegin(), history_.rend(), [&](const Progress& then) {
    return now.passes - then.passes >
           std::min(usual, std::max(affordable_passes_, kLeastDualPasses));
  });
  return earlier == history_.rend() || now.least_gap * kLeastDualAdvance < earlier->least_gap;
}

bool DualAscent::step() {
  is_point_current_ = false;
  recentre();
  const Floats wanted = visits();
  if (!wanted.allFinite()) return false;
  const Indices order = order_of(wanted);
  state_.sweeper.sweep(order);
  const double passes =
      std::max(static_cast<double>(size_of(order)) / static_cast<double>(wanted.count()),
               double{kLeastVisits});
  iterations_ += kIterationsPerStep * passes;
  const double before = std::exchange(estimates_, state_.estimate(problem_)).divergence;
  // Each row was measured before its step, which is about an epoch behind.
  const double staleness =
      history_.empty() ? 1 : std::min(estimates_.divergence / (before + 1e-300), 1.0);
  gap_ = (staleness * estimates_.divergence + estimates_.pull + estimates_.imbalance) /
         estimates_.value;
  const Progress last = history_.empty() ? Progress{0, kInfinity, 0} : history_.back();
  history_.push_back({last.passes + passes, std::min(last.least_gap, gap_), estimates_.curvature});
  return iterations_ < kMostQuickIterations && is_on_course();
}

}  // namespace vorofit
