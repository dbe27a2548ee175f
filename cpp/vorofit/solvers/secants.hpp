#pragma once

#include <deque>

#include "vorofit/curvature/model.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

inline double dot(const Table& left, const Table& right) { return left.cwiseProduct(right).sum(); }

// x += factor * addend * mask; returns x . other. One walk, since for text these outgrow the
// first-level cache.
inline double add_and_dot(Table& x, double factor, const Table& addend, const Table& other,
                          const Table* mask) {
  Lanes total{};
  double* to = x.data();
  const double *added = addend.data(), *with = other.data();
  const Index size = x.size();
  Index at = 0;
  for (; at + kLanes <= size; at += kLanes) {
    const Lanes updated = multiply_add(mask ? factor * load(mask->data() + at) : broadcast(factor),
                                       load(added + at), load(to + at));
    store(to + at, updated);
    total += updated * load(with + at);
  }
  double rest = sum(total);
  for (; at < size; ++at)
    rest += (to[at] += factor * added[at] * (mask ? (*mask)(at) : 1)) * with[at];
  return rest;
}

// The memory of L-BFGS: recent steps s and the changes y of the gradient along them.
class Secants {
 public:
  explicit Secants(const Problem& problem) : most_pairs_(affordable_pairs(problem)) {}

  // A true Hessian needs no older secants, and any new model makes the oldest misleading.
  void note_model(const CurvatureModel& model) {
    while (size_of(pairs_) > (model.exact() ? 0 : tuning::kKeptSecants)) pairs_.pop_front();
    directions_ = 0;
  }

  void remember(const Point& from, const Point& to) {
    Secant pair;
    if (size_of(pairs_) == most_pairs_) {
      pair = std::move(pairs_.front());
      pairs_.pop_front();
    }
    pair.step = to.theta - from.theta;
    pair.change = to.gradient - from.gradient;
    pair.curvature = dot(pair.step, pair.change);
    if (!(pair.curvature > 0)) return;
    // After a true Hessian the steps are nearly exact already.
    if (!pairs_.empty() && !is_model_exact_ && most_pairs_ > tuning::kLeastSecants)
      conjugate(pair, pairs_.back());
    pairs_.push_back(std::move(pair));
  }

  // -H^-1 gradient by the two-loop recursion, with H^-1 starting from the model. A rough model is
  // first scaled to fit a recent secant. With `free`, H is restricted to the entries that are 1.
  Table direction(const Table& gradient, const CurvatureModel& model, const Table* free = nullptr) {
    is_model_exact_ = model.exact();
    Table result = -gradient;
    for (Index at = size_of(pairs_); at-- > 0;) {
      Secant& pair = pairs_[at];
      if (at + 1 == size_of(pairs_)) pair.weight = dot(pair.step, result);
      pair.weight /= pair.curvature;
      const double next = add_and_dot(result, -pair.weight, pair.change,
                                      pairs_[std::max<Index>(at - 1, 0)].step, free);
      if (at > 0) pairs_[at - 1].weight = next;
    }
    model.solve(result);
    if (!model.exact() && !pairs_.empty()) {
      if (directions_++ % tuning::kStepsPerScaling == 0) {
        Table solved = pairs_.back().change;
        model.solve(solved);
        const double modelled = dot(solved, pairs_.back().change);
        scale_ = modelled > 0 ? pairs_.back().curvature / modelled : 1;
      }
      result *= scale_;
    }
    double overlap = pairs_.empty() ? 0 : dot(pairs_[0].change, result);
    for (Index at = 0; at < size_of(pairs_); ++at) {
      const Secant& pair = pairs_[at];
      overlap = add_and_dot(result, pair.weight - overlap / pair.curvature, pair.step,
                            pairs_[std::min(at + 1, size_of(pairs_) - 1)].change, free);
    }
    return result;
  }

 private:
  static Index affordable_pairs(const Problem& problem) {
    using namespace tuning;
    const auto size = static_cast<double>(problem.width() * problem.lines);
    const bool is_local = problem.source.is_local();
    const double affordable =
        std::min({problem.pass_cycles() / (kCyclesPerSecantNumber * size),
                  is_local ? kMostSecants : kMostRemoteSecants, kMostSecantNumbers / size});
    return static_cast<Index>(std::max(affordable, kLeastSecants));
  }

  struct Secant {
    Table step, change;
    double curvature = 0, weight = 0;
  };

  // Where both secants fit one symmetric matrix, this gives the pair that an exact line search
  // would have led to (Vlcek and Luksan, 2013), and with it the pace of conjugate gradients.
  static void conjugate(Secant& pair, const Secant& last) {
    const double one = dot(pair.step, last.change), other = dot(last.step, pair.change),
                 left = pair.curvature - one * other / last.curvature;
    if (!(one * other > 0 && left > tuning::kLeastConjugateShare * pair.curvature &&
          square(one - other) < tuning::kMostAsymmetry * pair.curvature * last.curvature))
      return;
    pair.step -= one / last.curvature * last.step;
    pair.change -= other / last.curvature * last.change;
    pair.curvature = left;
  }

  const Index most_pairs_;
  std::deque<Secant> pairs_;
  Index directions_ = 0;  // from this model
  double scale_ = 1;
  bool is_model_exact_ = false;
};

}  // namespace vorofit
