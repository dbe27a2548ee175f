// Sums over a polynomial's monomials in BigFloats. In these comments, A has the ones and then the
// monomials, and each row of A and of y is times the root of its weight.
#pragma once

#include "vorofit/matrix/big_cholesky.hpp"
#include "vorofit/matrix/big_polynomial.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Moves each value x of column j by up to share * |x| + extra_shares[j] * min(|x|, usual_size), as
// rounding it again would. Equal values stay equal, and a double of another stays that.
struct Jitter {
  double share = 0, usual_size = 0;
  Vector extra_shares = {};  // empty: nothing moves
  auto fields() { return std::tie(share, usual_size, extra_shares); }

  void apply(Table& rows) const;
};

// The columns of [A y] for some local rows, less those of no weight.
BigTable big_columns(const Rows& rows, Selection some, const BigPolynomial& form,
                     const Jitter& jitter = {});

// Many entries of A'A are the sum of the same monomial. This gives the one that stands for them.
class MomentPlaces {
 public:
  MomentPlaces(const BigPolynomial& form, Index variables)
      : form_(form), monomials_(form.monomials(variables)) {}
  std::pair<Index, Index> operator()(Index row, Index column) const;  // row >= column, in both

 private:
  const BigPolynomial& form_;
  const PolynomialBasis monomials_;
};

// The rows of [A y]' A, at those places: of X, and of X after the jitter.
struct BigGram {
  static constexpr const char* kName = "big gram";
  BigPolynomial form;  // without coefficients
  Jitter jitter;
  auto fields() { return std::tie(form, jitter); }

  struct Result {
    BigTable plain, jittered;
    Index length = 0;
    auto fields() { return std::tie(plain, jittered, length); }
    void merge(const Result& other);
  };
  Result over(const Rows& rows) const;
};

// The weighted squares of each target's residuals. With the factor of A'A and its penalty, they are
// those of leave-one-out, as in LeftOut.
struct BigResiduals {
  static constexpr const char* kName = "big residuals";
  BigPolynomial polynomial;
  BigCholesky factor = {};  // without the ones, if there is no intercept
  bool with_residuals = false;
  auto fields() { return std::tie(polynomial, factor, with_residuals); }

  struct Result {
    Vector squares;
    Table residuals;  // prediction - y, and NaN for a row of no weight
    auto fields() { return std::tie(squares, residuals); }

    // From the residuals of the rows that have weight, times its root.
    static Result of(const Table& weighted, const Vector& weights, bool with_residuals);
    void merge(const Result& other);
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
