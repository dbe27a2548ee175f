#include "vorofit/matrix/polynomial.hpp"

#include <algorithm>

#include "vorofit/matrix/dense_block.hpp"

namespace vorofit {
namespace {

class PolynomialBlock final : public DenseBlock {
 public:
  PolynomialBlock(const StoredRows& stored, const PolynomialBasis& basis, Index most_rows)
      : DenseBlock(basis.size(), most_rows, false),
        stored_(stored),
        basis_(basis),
        variables_(stored.columns, most_rows) {}

  void load(Selection rows) override {
    stored_.copy(rows, {0, stored_.columns}, variables_, &prefetcher);
    const MutableLines terms = own(rows.count);
    for (Index at = 0; at < rows.count; at += kLanes) {
      basis_.evaluate(variables_, at,
                      [&](Index t) -> Lanes& { return *reinterpret_cast<Lanes*>(terms[t] + at); });
    }
    for (Index t = 0; t < terms.count; ++t) {
      std::fill(terms[t] + rows.count, terms[t] + rows.padded(), 0);
    }
  }

 private:
  const StoredRows& stored_;
  const PolynomialBasis& basis_;
  Panel variables_;
};

}  // namespace

PolynomialBasis::PolynomialBasis(Index variables, const Transform& transform)
    : shear_(transform.shear), is_sheared_(variables), has_intercept_(transform.has_intercept) {
  const Vector &shift = transform.shift, &scale = transform.scale;
  std::vector<bool> is_linear(variables);
  for (const Index variable : transform.linear) is_linear[variable] = true;
  terms_.reserve(variables);
  for (Index variable = 0; variable < variables; ++variable) {
    const bool is_shifted = has_intercept_ || transform.elimination.takes_one();
    terms_.push_back({variable,
                      kOne,
                      is_shifted ? shift[variable] : 0,
                      scale[variable],
                      variable + is_shifted * variables,
                      {variable}});
  }
  for (Index parent = 0; parent < size() && size_of(terms_[parent].monomial) < transform.degree;
       ++parent) {
    const Term from = terms_[parent];
    if (is_linear[from.variable]) continue;
    for (Index variable = from.variable; variable < variables; ++variable) {
      if (is_linear[variable]) continue;
      const Index factor = variable == from.variable ? from.next_factor : variable;
      terms_.push_back(
          {variable, parent, shift[factor], scale[factor], factor + variables, from.monomial});
      terms_.back().monomial.push_back(variable);
    }
  }
  for (Index j = 0; j < shear_.rows(); ++j) is_sheared_[j] = shear_.row(j).any();
  for (Term& term : terms_) {
    if (!is_sheared_[term.variable] || term.parent == kOne) continue;
    term.shift = (term.shift - shift[term.variable]) * scale[term.variable];
    term.scale /= scale[term.variable];
  }
  if (!transform.elimination.empty()) combination_.emplace(transform, size());
}

// It cancels, and every check takes a term to be right to its last digits.
PreciseLanes PolynomialBasis::sheared(Index variable, Lines variables, Index at) const {
  PreciseLanes total;
  for (Index j = 0; j <= variable; ++j) {
    const double weight = (j == variable ? 1 : -shear_(variable, j)) * terms_[variable].scale;
    if (weight != 0) {
      total = total + exact_sum(load(variables[j] + at), broadcast(-terms_[j].shift)) *
                          PreciseLanes{broadcast(weight)};
    }
  }
  return normalised(total);
}

std::vector<PreciseLanes> PolynomialBasis::precise_products(Lines variables, Index at) const {
  std::vector<PreciseLanes> values(size());
  const auto value_of = [&](Index t) -> PreciseLanes& { return values[t]; };
  for (Index t = 0; t < size(); ++t) evaluate_product<PreciseLanes>(t, variables, at, value_of);
  return values;
}

PreciseTable PolynomialBasis::products_at(const Table& rows) const {
  PreciseTable found(Table::Zero(rows.rows(), size()));
  Table padded = Table::Zero(round_up(rows.rows(), kLanes), rows.cols());
  padded.topRows(rows.rows()) = rows;
  for (Index first = 0; first < rows.rows(); first += kLanes) {
    const std::vector<PreciseLanes> values = precise_products(columns_of(padded), first);
    for (Index t = 0; t < size(); ++t) {
      for (Index lane = 0; lane < std::min(kLanes, rows.rows() - first); ++lane)
        found.add(first + lane, t, {values[t].high[lane], values[t].low[lane]});
    }
  }
  return found;
}

Indices PolynomialBasis::full_terms() const {
  std::vector<bool> is_parent(size());
  for (const Term& term : terms_) {
    if (term.parent != kOne) is_parent[term.parent] = true;
  }
  Indices full;
  for (Index t = 0; t < size(); ++t) {
    if (terms_[t].parent != kOne || terms_[t].shift != 0 || is_parent[t]) full.push_back(t);
  }
  return full;
}

Vector PolynomialBasis::sum_over_factors(const Vector& by_variable) const {
  return Vector::NullaryExpr(size(),
                             [&](Index t) { return by_variable(terms_[t].monomial).sum(); });
}

Index PolynomialBasis::find(const Indices& monomial) const {
  const auto precedes = [](const Term& term, const Indices& other) {
    return term.monomial.size() != other.size() ? term.monomial.size() < other.size()
                                                : term.monomial < other;
  };
  return std::lower_bound(terms_.begin(), terms_.end(), monomial, precedes) - terms_.begin();
}

std::vector<PolynomialBasis::Entry> PolynomialBasis::expansion(const Vector& origin) const {
  std::vector<Entry> of_products = expansion_of_products(origin);
  if (!combination_) return of_products;
  std::vector<std::vector<Entry>> by_term(size() + 1);
  for (const Entry& entry : of_products) by_term[entry.term].push_back(entry);
  std::vector<Entry> entries = by_term.back();
  PreciseTable sum(Vector::Zero(size() + 1));
  for (Index t = 0; t < size(); ++t) {
    for (const auto& [product, weight] : combination_->summands(t)) {
      for (const Entry& entry : by_term[product == kOne ? size() : product])
        sum.add(entry.monomial, 0, entry.value * weight);
    }
    // Without an intercept, only rounding is left of the constant.
    if (!has_intercept_ && origin.size() == 0) sum.high(size()) = 0;
    for (Index monomial = 0; monomial <= size(); ++monomial) {
      if (sum.high(monomial) != 0) entries.push_back({monomial, t, sum(monomial, 0)});
      sum.high(monomial) = sum.low(monomial) = 0;
    }
    poll_interrupt();
  }
  return entries;
}

std::vector<PolynomialBasis::Entry> PolynomialBasis::expansion_of_products(
    const Vector& origin) const {
  const Index constant = size();
  std::vector<Entry> entries{{constant, constant, {1, 0}}};
  entries.reserve(2 * size() + 1);
  Indices ends{0, 1};              // term t has entries ends[t + 1] to ends[t + 2]
  Indices places(size() + 1, -1);  // the last entry of each monomial
  Indices product;
  const auto times = [&](Index monomial, Index variable) {
    if (monomial == constant || variable == constant) return std::min(monomial, variable);
    product = terms_[monomial].monomial;
    product.insert(std::upper_bound(product.begin(), product.end(), variable), variable);
    return find(product);
  };
  std::vector<std::pair<Index, Precise>> factor;  // by variable, or the constant
  const auto add_to_factor = [&](Index variable, double shift, double weight) {
    factor.emplace_back(variable, Precise{weight, 0});
    if (origin.size() > 0) shift -= origin[variable];
    if (shift != 0) factor.emplace_back(constant, exact_product(-shift, weight));
  };
  for (Index t = 0; t < size(); ++t) {
    const Term& term = terms_[t];
    factor.clear();
    if (is_sheared_[term.variable] && term.parent != kOne) {
      for (Index at = ends[term.variable + 1]; at < ends[term.variable + 2]; ++at)
        factor.emplace_back(entries[at].monomial, entries[at].value * Precise{term.scale, 0});
      factor.emplace_back(constant, Precise{-term.shift * term.scale, 0});
    } else {
      add_to_factor(term.variable, term.shift, term.scale);
      for (Index j = 0; j < t && is_sheared_[term.variable]; ++j) {
        if (shear_(t, j) != 0) add_to_factor(j, terms_[j].shift, -shear_(t, j) * term.scale);
      }
    }
    const auto add = [&](Index monomial, Precise value) {
      if (places[monomial] < ends.back()) {
        places[monomial] = size_of(entries);
        entries.push_back({monomial, t, {}});
      }
      entries[places[monomial]].value = normalised(entries[places[monomial]].value + value);
    };
    for (Index at = ends[term.parent + 1]; at < ends[term.parent + 2]; ++at) {
      const Entry entry = entries[at];
      for (const auto& [variable, weight] : factor)
        add(times(entry.monomial, variable), entry.value * weight);
    }
    ends.push_back(size_of(entries));
    if (t % 64 == 63) poll_interrupt();
  }
  return entries;
}

PolynomialMatrix::PolynomialMatrix(const StoredRows& variables, Index rows, PolynomialBasis basis)
    : Matrix({rows, basis.size(), static_cast<double>(basis.size()), false}),
      variables_(variables),
      basis_(std::move(basis)) {}

Index PolynomialMatrix::block_rows(Index classes, Use use) const {
  return DenseBlock::column_block_rows(shape.columns, classes, use);
}

std::unique_ptr<Block> PolynomialMatrix::make_block(Index most_rows, Index, Use) const {
  return std::make_unique<PolynomialBlock>(variables_, basis_, most_rows);
}

}  // namespace vorofit
