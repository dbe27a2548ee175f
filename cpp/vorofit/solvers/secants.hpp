#pragma once

#include <deque>

#include "vorofit/curvature/model.hpp"

namespace vorofit {

inline double dot(const Table& left, const Table& right) { return left.cwiseProduct(right).sum(); }

// The memory of L-BFGS: recent steps s and the changes y of the gradient along them.
class Secants {
 public:
  explicit Secants(Index most_pairs) : most_pairs_(most_pairs) {}

  void clear() { pairs_.clear(); }

  void remember(const Point& from, const Point& to) {
    Secant pair;
    if (size_of(pairs_) == most_pairs_) {
      pair = std::move(pairs_.front());
      pairs_.pop_front();
    }
    pair.step = to.theta - from.theta;
    pair.change = to.gradient - from.gradient;
    pair.curvature = dot(pair.step, pair.change);
    if (pair.curvature > 0) pairs_.push_back(std::move(pair));
  }

  // -H^-1 gradient by the two-loop recursion, with H^-1 starting from the model. A rough model is
  // first scaled to fit the last secant.
  Table direction(const Table& gradient, const CurvatureModel& model) {
    Table result = -gradient;
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->weight = dot(pair->step, result) / pair->curvature;
      result -= pair->weight * pair->change;
    }
    model.solve(result);
    if (!model.exact() && !pairs_.empty()) {
      Table solved = pairs_.back().change;
      model.solve(solved);
      const double modelled = dot(solved, pairs_.back().change);
      if (modelled > 0) result *= pairs_.back().curvature / modelled;
    }
    for (const Secant& pair : pairs_)
      result += (pair.weight - dot(pair.change, result) / pair.curvature) * pair.step;
    return result;
  }

 private:
  struct Secant {
    Table step, change;
    double curvature = 0, weight = 0;
  };
  const Index most_pairs_;
  std::deque<Secant> pairs_;
};

}  // namespace vorofit
