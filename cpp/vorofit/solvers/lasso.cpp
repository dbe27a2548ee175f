#include "vorofit/solvers/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

using namespace tuning;

Lasso::Lasso(const Problem& problem, const Point& point, const Indices& entries,
             Quadratic& quadratic)
    : penalty_(problem.penalty),
      quadratic_(quadratic),
      gradient_(point.gradient.reshaped()(entries)),
      start_(point.theta.reshaped()(entries)),
      step_(Vector::Zero(size_of(entries))) {
  for (const Index entry : entries) {
    all_.push_back(size_of(rows_));
    rows_.push_back(entry % problem.width());
  }
}

double Lasso::coordinate_step(Index at) {
  return penalty_.proximal_step(rows_[at], x_at(at), slope_at(at), quadratic_.diagonal[at]);
}

void Lasso::move(Index at, double change) {
  if (penalty_.is_positive && penalty_.lasso[rows_[at]] > 0) change = std::max(change, -x_at(at));
  if (change == 0) return;
  step_[at] = change == -x_at(at) ? -start_[at] : step_[at] + change;
  quadratic_.move(at, change);
}

double Lasso::sweep(const Indices& positions) {
  ++products_;
  poll_interrupt();
  if (!quadratic_.has_coordinates()) return sweep_at_once(positions);
  double decrease = 0;
  for (const Index at : positions) {
    const double change = coordinate_step(at);
    decrease += quadratic_.diagonal[at] * change * change / 2;
    move(at, change);
  }
  return decrease;
}

// All coordinates move together, as far as the quadratic allows.
double Lasso::sweep_at_once(const Indices& positions) {
  Indices moving;
  Vector changes(step_.size());
  double slope = 0, decrease = 0;
  for (const Index at : positions) {
    const double change = coordinate_step(at);
    if (change == 0) continue;
    changes[size_of(moving)] = change;
    moving.push_back(at);
    slope += penalty_.linear_change(rows_[at], x_at(at), slope_at(at), change);
    decrease += quadratic_.diagonal[at] * change * change / 2;
  }
  changes.conservativeResize(size_of(moving));
  if (!(slope < 0)) return 0;
  const double length =
      -slope / std::max(changes.dot(quadratic_.multiply(moving, changes)), -slope);
  for (Index at = 0; at < changes.size(); ++at) move(moving[at], length * changes[at]);
  return decrease;
}

Lasso::Face Lasso::face(const Indices& among, bool with_violators) {
  Face face{{}, Vector(step_.size()), Vector(step_.size()), Vector(step_.size())};
  for (const Index at : among) {
    const double x = x_at(at), lasso = penalty_.lasso[rows_[at]];
    const bool is_held = x == 0 && lasso > 0;
    if (is_held && !with_violators) continue;
    const double slope = penalty_.violation(rows_[at], x, slope_at(at));
    if (is_held && std::abs(slope) <= kTiedShare * lasso) continue;
    const Index place = size_of(face.positions);
    face.positions.push_back(at);
    face.entering += is_held;
    face.x[place] = x;
    face.signs[place] = lasso > 0 ? std::copysign(1.0, is_held ? -slope : x) : 0;
    face.slopes[place] = slope;
  }
  for (Vector* vector : {&face.x, &face.signs, &face.slopes})
    vector->conservativeResize(size_of(face.positions));
  return face;
}

Vector Lasso::Face::crossings(const Vector& from, const Vector& step) const {
  return (signs.array() * step.array() < 0).select((from.array() / step.array()).abs(), kInfinity);
}

void Lasso::solve_directly(const Factorise& factorise) {
  // A few sweeps cost as much as one factorisation.
  const Index most_sweeps = kLeastDirectSweeps + step_.size() / kEntriesPerDirectSweep;
  double total = 0;
  for (int round = 0; round < kMostDirectRounds; ++round) {
    for (Index sweeps = 0; sweeps < most_sweeps; ++sweeps) {
      const double decrease = sweep(all_);
      total += decrease;
      if (decrease > kDirectForcing * total) continue;
      if (round > 0 && sweeps == 0) return;
      break;
    }
    const Face support = face(all_, false);
    if (support.positions.empty()) return;
    settle_directly(support, factorise(support.positions));
  }
}

double Lasso::solve_block(const Indices& block, const Factorise& factorise) {
  double total = 0;
  for (int round = 0; round < kMostActiveSetRounds; ++round) {
    const Face wider = face(block, true);
    if (wider.positions.empty() || (round > 0 && wider.entering == 0)) break;
    const double decrease = settle_directly(wider, factorise(wider.positions));
    total += decrease;
    if (round > 0 && decrease <= kEpsilon * total) break;
  }
  return total;
}

// Newton's steps on the face. An entry that reaches 0 is held there, and the rest go on, so this
// ends at the minimum for the signs that remain, even if H is singular.
double Lasso::settle_directly(const Face& face, Cholesky factor) {
  Vector changes = Vector::Zero(face.x.size()), slopes = face.slopes;
  double decrease = 0;
  for (double length = 0; length < 1;) {
    Vector step = -slopes;
    factor.solve(step);
    if (!step.allFinite()) break;
    const Vector ends = face.crossings(face.x + changes, step);
    length = std::min(ends.minCoeff(), 1.0);
    changes = (ends.array() <= length).select(-face.x, changes + length * step);
    decrease -= length * (1 - length / 2) * slopes.dot(step);
    slopes *= 1 - length;
    for (Index at = 0; at < ends.size() && length < 1; ++at) {
      if (ends[at] > length) continue;
      factor.hold(at);
      slopes[at] = 0;
    }
    poll_interrupt();
  }
  for (Index at = 0; at < changes.size(); ++at) move(face.positions[at], changes[at]);
  quadratic_.tidy();
  return decrease;
}

void Lasso::solve_iteratively(double forcing, const Indices& block, const Factorise& factorise) {
  Indices others;
  std::set_difference(all_.begin(), all_.end(), block.begin(), block.end(),
                      std::back_inserter(others));
  std::map<Indices, Cholesky> factors;
  const Factorise remembered = [&](const Indices& positions) {
    if (size_of(factors) > kMostRememberedFactors) factors.clear();
    const auto found = factors.find(positions);
    return (found != factors.end() ? found : factors.emplace(positions, factorise(positions)).first)
        ->second;
  };
  const auto sweep_all = [&] {
    const double of_others = sweep(others);
    return of_others + (block.empty() ? 0 : solve_block(block, remembered));
  };

  double decrease = sweep_all();
  for (const double goal = forcing * decrease; decrease > goal && products_ < kMostProducts;) {
    for (Index sweeps = 1; quadratic_.has_coordinates(); ++sweeps) {
      const double before = std::exchange(decrease, sweep_all());
      if (decrease <= goal) return;
      if (sweeps >= kLeastSweeps && !(decrease < kSlowSweep * before)) break;
    }
    settle_iteratively(face(all_, false), goal, block, remembered);
    decrease = sweep_all();
  }
}

// As in More and Toraldo's method (1991): conjugate gradients on the face, then a projected search.
void Lasso::settle_iteratively(const Face& face, double goal, const Indices& block,
                               const Factorise& factorise) {
  const Indices& support = face.positions;
  if (support.empty()) return;
  Indices in_block, places;
  std::set_intersection(block.begin(), block.end(), support.begin(), support.end(),
                        std::back_inserter(in_block));
  for (const Index at : in_block)
    places.push_back(std::lower_bound(support.begin(), support.end(), at) - support.begin());
  const std::optional<Cholesky> block_factor =
      in_block.empty() ? std::nullopt : std::optional(factorise(in_block));
  const Vector diagonal = quadratic_.diagonal(support);
  const Vector inverses = diagonal.unaryExpr(&inverse_or_zero);
  const auto precondition = [&](const Vector& residual) {
    Vector result = residual.cwiseProduct(inverses), on_block = residual(places);
    if (block_factor) block_factor->solve(on_block);
    result(places) = on_block;
    return result;
  };
  const auto multiply = [&](const Vector& vector) {
    ++products_;
    return quadratic_.multiply(support, vector);
  };
  const double first_norm = face.slopes.dot(precondition(face.slopes));
  const Vector sizes = face.x.cwiseAbs();
  Index inside = 0, outside = 0;
  const Vector step = conjugate_gradients(
      -face.slopes, multiply, precondition, [&](const Vector& so_far, double left) {
        ++(outside > 0 || (sizes + face.signs.cwiseProduct(so_far)).minCoeff() < 0 ? outside
                                                                                   : inside);
        return left * first_norm <= goal || outside > kProductsOutside + inside ||
               products_ >= kMostProducts;
      });
  if (step.allFinite()) search_projected(face, step);
}

// Tries the whole step, and then lengths at which fewer and fewer entries have been stopped at 0.
void Lasso::search_projected(const Face& face, const Vector& step) {
  const Vector ends = face.crossings(face.x, step);
  std::vector<double> lengths{1};
  std::copy_if(ends.begin(), ends.end(), std::back_inserter(lengths),
               [](double end) { return end < 1; });
  std::sort(lengths.begin(), lengths.end());
  Vector best = Vector::Zero(step.size());
  double least = 0;
  for (Index count = size_of(lengths); count > 0;
       count = count > 1 ? std::max<Index>(count / kProjectedCut, 1) : 0) {
    const double length = lengths[count - 1];
    Vector changes = (ends.array() <= length).select(-face.x, length * step);
    ++products_;
    const double value =
        changes.dot(face.slopes + quadratic_.multiply(face.positions, changes) / 2);
    if (value < least) {
      best = std::move(changes);
      least = value;
    } else if (least < 0) {
      break;
    }
  }
  for (Index at = 0; at < best.size(); ++at) move(face.positions[at], best[at]);
  quadratic_.tidy();
}

}  // namespace vorofit
