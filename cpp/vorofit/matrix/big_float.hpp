// Floating-point numbers of any length and range, for polynomials whose terms cancel more digits
// than double-double arithmetic holds. The one operation is a sum of products.
#pragma once

#include <cmath>
#include <tuple>

#include "vorofit/types.hpp"

namespace vorofit {

// The sum of digits[i] * 2^(52 (exponent - i)). Digits have their own signs and are at most 2^51,
// so each is an exact double. The first is not 0, and 0 has none.
struct BigFloat {
  static constexpr int kDigitBits = 52;

  BigFloat() = default;
  explicit BigFloat(double value, Index power_of_two = 0);  // throws NotFinite

  bool is_positive() const { return !digits.empty() && digits[0] > 0; }
  double significand() const;  // the number, if its exponent were 0
  double rounded() const;
  double log2() const;  // of its size

  Index exponent = 0;
  std::vector<std::int64_t> digits;
  auto fields() { return std::tie(exponent, digits); }
};

inline double rounded_quotient(const BigFloat& above, const BigFloat& below) {
  return std::scalbln(above.significand() / below.significand(),
                      BigFloat::kDigitBits * (above.exponent - below.exponent));
}

using BigVector = std::vector<BigFloat>;
using BigTable = std::vector<BigVector>;

// Keeps `length` digits from the start of its largest summand. Carries wait until the end, which
// 2^25 products of digits leave room for.
class Accumulator {
 public:
  explicit Accumulator(Index length) : columns_(length) {}
  // For an error of 2^-bits of that summand, whose leading digits may be as small as 1.
  static Index length_for(double bits) {
    return static_cast<Index>(bits / BigFloat::kDigitBits) + 4;
  }

  Accumulator& add(const BigFloat& left, const BigFloat& right, int sign = 1);
  Accumulator& add(const BigFloat& value);
  Accumulator& subtract(const BigFloat& left, const BigFloat& right) {
    return add(left, right, -1);
  }
  // Over the entries of the shorter.
  Accumulator& add(const BigVector& left, const BigVector& right, int sign = 1);
  Accumulator& subtract(const BigVector& left, const BigVector& right) {
    return add(left, right, -1);
  }
  // The sum, which starts again from 0.
  BigFloat take();

  // These two need an empty sum, and leave one.
  BigFloat product(const BigFloat& left, const BigFloat& right) { return add(left, right).take(); }
  BigFloat inverse(const BigFloat& value);  // 0 for 0

 private:
  std::vector<__int128> columns_;  // those past the used ones are 0
  Index used_ = 0, exponent_ = 0;
};

}  // namespace vorofit
