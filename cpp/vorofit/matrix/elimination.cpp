#include "vorofit/matrix/elimination.hpp"

#include <algorithm>

#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

constexpr double kLargestMultiplier = 1.25;  // above 1, so that ties make no new pivot
constexpr double kRoundingShare = 1e-28;     // of what was added up in double-double arithmetic
constexpr double kLargestRedundantTerm = 1e22;

// A combination of old terms.
struct Polynomial {
  std::vector<Precise> values;   // at the far rows
  std::vector<double> sizes;     // the sums of the magnitudes that went into those
  std::vector<Precise> weights;  // of the pivots so far

  double at(Index row) const { return std::abs(values[row].high); }

  void cancel(Index row, const Polynomial& other) {
    const Precise factor = quotient(values[row], other.values[row]) * Precise{-1, 0};
    for (Index i = 0; i < size_of(values); ++i) {
      values[i] = normalised(values[i] + factor * other.values[i]);
      sizes[i] += std::abs(factor.high) * other.sizes[i];
      if (at(i) <= kRoundingShare * sizes[i]) values[i] = {}, sizes[i] = 0;
    }
    weights.resize(std::max(weights.size(), other.weights.size()));
    for (Index i = 0; i < size_of(other.weights); ++i)
      weights[i] = normalised(weights[i] + factor * other.weights[i]);
  }
};

// Of all polynomials so far that are small at the rows of earlier carriers, the largest at its row.
struct Carrier {
  Index row;
  Polynomial polynomial;
};

}  // namespace

// With pairwise pivoting, which takes the terms one at a time (Sorensen, 1985).
Elimination eliminate(Table rows, const PreciseTable& old_terms, bool vanishes_at_first, Indices& redundant) {
  const Index count = rows.rows(), width = old_terms.high.cols();
  Elimination found{std::move(rows), Table(count, width), {}, {}};
  std::vector<Carrier> carriers;
  std::vector<bool> is_carried(count);
  std::vector<std::vector<Precise>> weights;
  if (vanishes_at_first) {
    found.pivots = {kOne};
    carriers.push_back({0, {std::vector(count, Precise{1, 0}), std::vector(count, 1.0), {{1, 0}}}});
    is_carried[0] = true;
  }
  for (Index t = 0; t < width; ++t) {
    Polynomial term;
    for (Index row = 0; row < count; ++row) {
      term.values.push_back(old_terms(row, t));
      term.sizes.push_back(term.at(row));
    }
    const auto make_pivot = [&] {
      if (!found.empty() && found.pivots.back() == t) return;
      term.weights.resize(found.pivots.size());
      term.weights.push_back({1, 0});
      found.pivots.push_back(t);
    };
    for (auto& [row, carrier] : carriers) {
      if (term.at(row) <= (vanishes_at_first && row == 0 ? 0 : 1)) continue;
      if (term.at(row) > kLargestMultiplier * carrier.at(row)) {
        make_pivot();
        std::swap(term, carrier);
      }
      term.cancel(row, carrier);
    }
    Index largest;
    const double size = Vector::NullaryExpr(count, [&](Index row) {
                          return is_carried[row] ? 0 : term.at(row);
                        }).maxCoeff(&largest);
    Precise scale{1, 0};
    if (size > kUsualTerm) {
      make_pivot();
      carriers.push_back({largest, term});
      is_carried[largest] = true;
      scale.high = std::ldexp(1, -std::ilogb(size));
    }
    for (Index row = 0; row < count; ++row) found.terms(row, t) = term.values[row].high * scale.high;
    for (Precise& weight : term.weights) weight = weight * scale;
    weights.push_back(std::move(term.weights));
    poll_interrupt();
  }

  found.weights = PreciseTable(Table::Zero(size_of(found.pivots), width));
  for (Index t = 0; t < width; ++t) {
    for (Index i = 0; i < size_of(weights[t]); ++i) found.weights.add(i, t, weights[t][i]);
  }
  redundant.clear();
  for (Index row = 0; row < count; ++row) {
    if (!is_carried[row] && old_terms.high.row(row).cwiseAbs().maxCoeff() > kLargestRedundantTerm)
      redundant.push_back(row);
  }
  return found;
}

}  // namespace vorofit
