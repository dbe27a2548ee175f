#include "vorofit/matrix/big_polynomial.hpp"

#include <algorithm>

namespace vorofit {

BigVector big_monomials(const PolynomialBasis& monomials, const Vector& row, double factor,
                        Accumulator& sum) {
  const BigVector variables(row.begin(), row.end());
  BigVector values{BigFloat(factor)};
  values.reserve(monomials.size() + 1);
  for (Index t = 0; t < monomials.size(); ++t)
    values.push_back(
        sum.product(variables[monomials.factors(t).back()], values[monomials.parent(t) + 1]));
  return values;
}

Table BigPolynomial::values(const Matrix& variables) const {
  constexpr Index kBlockRows = 32;
  const StoredRows stored(variables);
  const Index rows = variables.shape.rows;
  const PolynomialBasis terms = monomials(stored.columns);
  Table found(rows, size_of(coefficients));
  parallel_for(divide_up(rows, kBlockRows), [&](Index block) {
    const Selection own{block * kBlockRows, std::min(kBlockRows, rows - block * kBlockRows)};
    const Table table = stored.table(own);
    Accumulator sum(length);
    for (Index i = 0; i < own.count; ++i) {
      const BigVector at_row = big_monomials(terms, table.row(i), 1, sum);
      for (Index k = 0; k < found.cols(); ++k)
        found(own[i], k) = sum.add(at_row, coefficients[k]).take().rounded();
    }
    poll_interrupt();
  });
  if (!found.allFinite()) throw NotFinite();
  return found;
}

// Horner's scheme divides by each factor x - shift of each variable in turn.
Table BigPolynomial::rounded_in(const Transform& basis) const {
  const Index variables = basis.shift.size() / degree;
  const PolynomialBasis terms = monomials(variables);
  Accumulator sum(length);
  BigTable changed = coefficients;
  Indices scalings(terms.size());  // powers of two
  for (Index factor = 0; factor < basis.shift.size(); ++factor) {
    const Index variable = factor % variables;
    const BigFloat shift(basis.shift[factor]);
    for (Index t = terms.size(); t-- > 0;) {
      const Indices& own = terms.factors(t);
      if (std::count(own.begin(), own.end(), variable) <= factor / variables) continue;
      Indices others = own;
      others.erase(std::find(others.begin(), others.end(), variable));
      const Index lower = others.empty() ? kOne : terms.find(others);
      for (BigVector& theta : changed)
        theta[lower + 1] = sum.add(theta[lower + 1]).add(shift, theta[t + 1]).take();
      scalings[t] -= std::ilogb(basis.scale[factor]);
    }
    poll_interrupt();
  }
  return Table::NullaryExpr(terms.size() + 1, size_of(changed), [&](Index t, Index k) {
    return (t == terms.size() ? changed[k][0]
                              : sum.product(changed[k][t + 1], BigFloat(1, scalings[t])))
        .rounded();
  });
}

}  // namespace vorofit
