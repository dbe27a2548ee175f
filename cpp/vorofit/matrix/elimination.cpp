#include "vorofit/matrix/elimination.hpp"

#include <algorithm>

#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

constexpr double kLargestMultiplier = 1.25;  // above 1, so that ties make no new pivot

// A sum that is exactly 0 once only rounding is left of it.
struct Total {
  Precise value;
  double size = std::abs(value.high);  // of the largest number that went into it

  // Returns whether it is left with few digits: neither a clear number nor clearly rounding.
  bool add(Precise factor, const Total& other) {
    constexpr double kMostRounding = 1e-30, kRoundingShare = 1e-27, kLeastClear = 1e-17;
    value = normalised(value + factor * other.value);
    size = std::max(size, std::abs(factor.high) * other.size);
    const double share = std::abs(value.high) / size;
    const bool is_faint =
        share > kMostRounding && share < kLeastClear && size * kLeastClear > kUsualTerm;
    if (!(share > kRoundingShare)) *this = {};
    return is_faint;
  }
};

// A combination of old terms.
struct Polynomial {
  std::vector<Total> values;   // at the far rows
  std::vector<Total> weights;  // of the pivots so far
  bool is_faint = false;       // some value has been
  bool is_flat = false;        // 0 on all usual rows

  double at(Index row) const { return std::abs(values[row].value.high); }

  // No value of a flat one is small beside the usual ones.
  bool exceeds(Index row, double usual) const { return at(row) > (is_flat ? 0 : usual); }
  bool outweighs(const Polynomial& other, Index row) const {
    return is_flat != other.is_flat ? is_flat : at(row) > kLargestMultiplier * other.at(row);
  }

  void cancel(Index row, const Polynomial& other) {
    const Precise factor = quotient(values[row].value, other.values[row].value) * Precise{-1, 0};
    for (Index i = 0; i < size_of(values); ++i) is_faint |= values[i].add(factor, other.values[i]);
    weights.resize(std::max(weights.size(), other.weights.size()));
    for (Index i = 0; i < size_of(other.weights); ++i) weights[i].add(factor, other.weights[i]);
  }
};

// Of all polynomials so far that are small at the rows of earlier carriers, the largest at its row.
struct Carrier {
  Index row;
  Polynomial polynomial;
};

}  // namespace

// With pairwise pivoting, which takes the terms one at a time.
Eliminated eliminate(const PreciseTable& old_terms, const std::vector<bool>& are_flat,
                     bool vanishes_at_first) {
  const Index count = old_terms.high.rows(), width = old_terms.high.cols();
  Eliminated result{{{}, Table(count, width), {}, {}}, {}, width};
  Elimination& found = result.elimination;
  std::vector<Carrier> carriers;
  std::vector<bool> is_carried(count);
  std::vector<std::vector<Total>> weights;
  const Total one{{1, 0}};
  if (vanishes_at_first) {
    found.pivots = {kOne};
    carriers.push_back({0, {std::vector(count, one), {one}}});
    is_carried[0] = true;
  }
  for (Index t = 0; t < width; ++t) {
    Polynomial term;
    term.is_flat = !are_flat.empty() && are_flat[t];
    for (Index row = 0; row < count; ++row) term.values.push_back({old_terms(row, t)});
    const auto make_pivot = [&] {
      if (!found.empty() && found.pivots.back() == t) return;
      term.weights.resize(found.pivots.size());
      term.weights.push_back(one);
      found.pivots.push_back(t);
    };
    for (auto& [row, carrier] : carriers) {
      if (!term.exceeds(row, vanishes_at_first && row == 0 ? 0 : 1)) continue;
      if (term.outweighs(carrier, row)) {
        make_pivot();
        std::swap(term, carrier);
      }
      term.cancel(row, carrier);
    }
    if (term.is_faint) result.sure_terms = std::min(result.sure_terms, t);
    Index largest;
    const double size = Vector::NullaryExpr(count, [&](Index row) {
                          return is_carried[row] ? 0 : term.at(row);
                        }).maxCoeff(&largest);
    Precise scale{1, 0};
    if (!is_carried[largest] && term.exceeds(largest, kUsualTerm)) {
      make_pivot();
      carriers.push_back({largest, term});
      is_carried[largest] = true;
      scale.high = std::ldexp(1, -std::ilogb(size));
    }
    for (Index row = 0; row < count; ++row)
      found.terms(row, t) = term.values[row].value.high * scale.high;
    for (Total& weight : term.weights) weight.value = weight.value * scale;
    weights.push_back(std::move(term.weights));
    poll_interrupt();
  }

  found.weights = PreciseTable(Table::Zero(size_of(found.pivots), width));
  for (Index t = 0; t < width; ++t) {
    for (Index i = 0; i < size_of(weights[t]); ++i) found.weights.add(i, t, weights[t][i].value);
  }
  for (Index row = 0; row < count; ++row) {
    if (!is_carried[row]) result.explained.push_back(row);
  }
  return result;
}

}  // namespace vorofit
