#include "vorofit/matrix/polynomial.hpp"

#include <algorithm>

#include "vorofit/matrix/dense_block.hpp"

namespace vorofit {
namespace {

class PolynomialBlock final : public DenseBlock {
 public:
  PolynomialBlock(const View& view, const PolynomialBasis& basis, Index most_rows)
      : DenseBlock(basis.size(), most_rows, false),
        view_(view),
        basis_(basis),
        variables_(view.columns, most_rows),
        mapped_(view.columns) {}

  void load(Selection rows) override {
    aim_past(view_, rows, prefetcher);
    pack(view_, rows, variables_, &prefetcher);
    const MutableLines terms = own(rows.count);
    for (Index at = 0; at < rows.count; at += kLanes) {
      basis_.evaluate(variables_, at, mapped_.data(),
                      [&](Index t) -> Lanes& { return *reinterpret_cast<Lanes*>(terms[t] + at); });
    }
    for (Index t = 0; t < terms.count; ++t) {
      std::fill(terms[t] + rows.count, terms[t] + rows.padded(), 0);
    }
  }

 private:
  const View& view_;
  const PolynomialBasis& basis_;
  Panel variables_;
  std::vector<Lanes> mapped_;
};

}  // namespace

PolynomialBasis::PolynomialBasis(Index variables, const Transform& transform)
    : shift_(transform.shift), scale_(transform.scale) {
  terms_.reserve(variables);
  for (Index variable = 0; variable < variables; ++variable) {
    terms_.push_back({variable, transform.has_intercept ? kOne : kNone, kNone, {variable}});
  }
  for (Index parent = 0; parent < size(); ++parent) {
    if (size_of(terms_[parent].factors) == transform.degree) break;
    const Term from = terms_[parent];
    for (Index variable = from.variable; variable < variables; ++variable) {
      Indices factors = from.factors;
      factors.push_back(variable);
      const Index grandparent = variable == from.variable ? from.parent : kNone;
      terms_.push_back({variable, parent, grandparent, std::move(factors)});
    }
  }
}

Index PolynomialBasis::find(const Indices& factors) const {
  const auto precedes = [](const Term& term, const Indices& other) {
    return term.factors.size() != other.size() ? term.factors.size() < other.size()
                                               : term.factors < other;
  };
  return std::lower_bound(terms_.begin(), terms_.end(), factors, precedes) - terms_.begin();
}

std::vector<PolynomialBasis::Entry> PolynomialBasis::expansion() const {
  const Index constant = size();
  std::vector<Entry> entries{{constant, constant, {1, 0}}};
  entries.reserve(2 * size() + 1);
  Indices ends{1};  // term t has entries ends[t] to ends[t + 1]
  const auto entries_of = [&](Index t) {
    return t == kOne ? Range{0, 1} : Range{ends[t], ends[t + 1]};
  };
  const auto times = [&](Index monomial, Index variable) {
    if (monomial == constant) return variable;
    Indices factors = terms_[monomial].factors;
    factors.push_back(variable);  // no factor of a parent exceeds the variable
    return find(factors);
  };
  for (Index t = 0; t < size(); ++t) {
    const Term& term = terms_[t];
    const auto add = [&](Index monomial, Precise value) {
      const auto same =
          std::find_if(entries.begin() + ends[t], entries.end(),
                       [&](const Entry& entry) { return entry.monomial == monomial; });
      if (same == entries.end()) return entries.push_back({monomial, t, normalised(value)});
      same->value = normalised(same->value + value);
    };
    const Precise slope{scale_[term.variable] * (term.grandparent == kNone ? 1 : 2), 0};
    if (term.parent == kNone) {
      add(term.variable, slope);
    } else {
      const Precise offset = slope * Precise{-shift_[term.variable], 0};
      for (Range at = entries_of(term.parent); at.size() > 0; ++at.begin) {
        const Entry entry = entries[at.begin];
        add(times(entry.monomial, term.variable), entry.value * slope);
        add(entry.monomial, entry.value * offset);
      }
    }
    if (term.grandparent != kNone) {
      for (Range at = entries_of(term.grandparent); at.size() > 0; ++at.begin) {
        add(entries[at.begin].monomial, -entries[at.begin].value);
      }
    }
    ends.push_back(size_of(entries));
  }
  return entries;
}

PolynomialMatrix::PolynomialMatrix(const View& variables, PolynomialBasis basis)
    : Matrix({variables.rows, basis.size(), static_cast<double>(basis.size()), false}),
      variables_(variables),
      basis_(std::move(basis)) {}

Index PolynomialMatrix::block_rows(Index classes, Use use) const {
  return DenseBlock::column_block_rows(shape.columns, classes, use);
}

std::unique_ptr<Block> PolynomialMatrix::make_block(Index most_rows, Index, Use) const {
  return std::make_unique<PolynomialBlock>(variables_, basis_, most_rows);
}

}  // namespace vorofit
