#include "vorofit/matrix/big_float.hpp"

#include <algorithm>
#include <cmath>

namespace vorofit {
namespace {

constexpr double kRadix = 0x1p52;
constexpr Index kCarriedDigits = 2;  // by which a column of 128 bits can exceed its own

}  // namespace

BigFloat::BigFloat(double value, Index power_of_two) {
  if (!std::isfinite(value)) throw NotFinite();
  if (value == 0) return;
  const auto leading_bit = static_cast<double>(std::ilogb(value) + power_of_two);
  exponent = static_cast<Index>(std::floor((leading_bit + 1) / kDigitBits));
  digits.reserve(2);
  for (double rest = std::ldexp(value, static_cast<int>(power_of_two - kDigitBits * exponent));
       rest != 0; rest = (rest - static_cast<double>(digits.back())) * kRadix)
    digits.push_back(std::llround(rest));
}

double BigFloat::significand() const {
  double total = 0;
  for (Index at = std::min<Index>(size_of(digits), 3); at-- > 0;)
    total = total / kRadix + static_cast<double>(digits[at]);
  return total;
}

double BigFloat::rounded() const { return std::scalbln(significand(), kDigitBits * exponent); }

double BigFloat::log2() const {
  return std::log2(std::abs(significand())) + static_cast<double>(kDigitBits * exponent);
}

Accumulator& Accumulator::add(const BigFloat& left, const BigFloat& right, int sign) {
  const Index lefts = size_of(left.digits), rights = size_of(right.digits),
              length = size_of(columns_), exponent = left.exponent + right.exponent;
  if (lefts == 0 || rights == 0) return *this;
  if (used_ == 0) exponent_ = exponent;
  if (exponent > exponent_) {
    const Index shift = std::min(exponent - std::exchange(exponent_, exponent), length);
    used_ = std::min(used_ + shift, length);
    std::copy_backward(columns_.begin(), columns_.begin() + used_ - shift,
                       columns_.begin() + used_);
    std::fill_n(columns_.begin(), shift, 0);
  }
  const Index offset = exponent_ - exponent, count = std::min(lefts + rights - 1, length - offset);
  const std::int64_t *const first = left.digits.data(), *const second = right.digits.data();
  for (Index k = 0; k < count; ++k) {
    __int128 column = 0;
    for (Index i = std::max<Index>(k + 1 - rights, 0), end = std::min(k + 1, lefts); i < end; ++i)
      column += static_cast<__int128>(first[i]) * second[k - i];
    columns_[offset + k] += sign < 0 ? -column : column;
  }
  used_ = std::max(used_, offset + count);
  return *this;
}

Accumulator& Accumulator::add(const BigFloat& value) {
  static const BigFloat one(1);
  return add(value, one);
}

Accumulator& Accumulator::add(const BigVector& left, const BigVector& right, int sign) {
  for (Index at = 0; at < std::min(size_of(left), size_of(right)); ++at)
    add(left[at], right[at], sign);
  return *this;
}

BigFloat Accumulator::take() {
  constexpr __int128 kBase = __int128{1} << BigFloat::kDigitBits;
  BigFloat sum;
  if (used_ == 0) return sum;
  std::vector<std::int64_t>& digits = sum.digits;
  digits.resize(std::exchange(used_, 0) + kCarriedDigits);
  __int128 carry = 0;
  for (Index at = size_of(digits); at-- > 0;) {
    const __int128 total =
        carry + (at < kCarriedDigits ? 0 : std::exchange(columns_[at - kCarriedDigits], 0));
    carry = (total + kBase / 2) >> BigFloat::kDigitBits;
    digits[at] = static_cast<std::int64_t>(total - carry * kBase);
  }
  const auto leading =
      std::find_if(digits.begin(), digits.end(), [](std::int64_t digit) { return digit != 0; });
  sum.exponent = exponent_ + kCarriedDigits - (leading - digits.begin());
  digits.erase(digits.begin(), leading);
  digits.resize(std::min(digits.size(), columns_.size()));
  while (!digits.empty() && digits.back() == 0) digits.pop_back();
  return sum;
}

// Each of Newton's steps, y += y (1 - value y), doubles the correct bits.
BigFloat Accumulator::inverse(const BigFloat& value) {
  if (value.digits.empty()) return {};
  BigFloat result(1 / value.significand(), -BigFloat::kDigitBits * value.exponent);
  for (Index bits = 50; bits < BigFloat::kDigitBits * size_of(columns_); bits *= 2) {
    const BigFloat error = add(BigFloat(1)).subtract(value, result).take();
    result = add(result).add(result, error).take();
  }
  return result;
}

}  // namespace vorofit
