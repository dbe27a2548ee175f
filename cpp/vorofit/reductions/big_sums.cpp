#include "vorofit/reductions/big_sums.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/reductions/responses.hpp"

namespace vorofit {
namespace {

constexpr Index kBigBlockRows = 64;
constexpr double kCyclesPerProduct = 100;

// visit(a row of [A y]) for those that have weight. Returns the weights of all.
template <class Visit>
Vector for_each_big_row(const Rows& rows, Selection all, Range part, const BigPolynomial& form,
                        const Jitter& jitter, const Visit& visit) {
  const StoredRows stored(*rows.matrix);
  const PolynomialBasis monomials = form.monomials(stored.columns);
  Responses responses(rows, {}, rows.targets.columns, kBigBlockRows);
  Accumulator sum(form.length);
  Vector weights(part.size());
  double* next_weights = weights.data();
  for_each_block(all, part, kBigBlockRows, [&](Selection own) {
    responses.load(own);
    next_weights = std::copy_n(responses.weights(), own.count, next_weights);
    Table variables = stored.table(own);
    jitter.apply(variables);
    for (Index i = 0; i < own.count; ++i) {
      if (responses.weights()[i] == 0) continue;
      BigVector row =
          big_monomials(monomials, variables.row(i), std::sqrt(responses.weights()[i]), sum);
      for (Index k = 0; k < rows.targets.columns; ++k)
        row.push_back(sum.product(row[0], BigFloat(responses.targets()[k][i])));
      visit(std::move(row));
    }
  });
  return weights;
}

}  // namespace

void Jitter::apply(Table& rows) const {
  for (Index j = 0; j < extra_shares.size(); ++j) {
    for (double& value : rows.col(j)) {
      int exponent;
      const auto bits = static_cast<Index>(std::ldexp(std::frexp(value, &exponent), 53));
      const double size = std::abs(value);
      value += (2 * uniform_hash(bits) - 1) *
               (share * size + extra_shares[j] * std::min(size, usual_size));
    }
  }
}

BigTable big_columns(const Rows& rows, Selection some, const BigPolynomial& form,
                     const Jitter& jitter) {
  BigTable columns(form.monomials(rows.matrix->shape.columns).size() + 1 + rows.targets.columns);
  for_each_big_row(rows, some, {0, some.count}, form, jitter, [&](BigVector row) {
    for (Index j = 0; j < size_of(row); ++j) columns[j].push_back(std::move(row[j]));
  });
  return columns;
}

std::pair<Index, Index> MomentPlaces::operator()(Index row, Index column) const {
  const auto is_dummy = [&](Index at) {
    return std::binary_search(form_.linear.begin(), form_.linear.end(), at - 1);
  };
  if (column == 0 || row > monomials_.size() || is_dummy(row) || is_dummy(column))
    return {row, column};
  const Indices &left = monomials_.factors(row - 1), &right = monomials_.factors(column - 1);
  Indices factors(left.size() + right.size());
  std::merge(left.begin(), left.end(), right.begin(), right.end(), factors.begin());
  const auto cut = factors.end() - std::min(size_of(factors), form_.degree);
  return {monomials_.find({cut, factors.end()}) + 1,
          cut == factors.begin() ? 0 : monomials_.find({factors.begin(), cut}) + 1};
}

void BigGram::Result::merge(const Result& other) {
  Accumulator sum(length);
  for (const auto table : {&Result::plain, &Result::jittered}) {
    for (Index i = 0; i < size_of(plain); ++i) {
      for (Index j = 0; j < size_of(plain[i]); ++j)
        (this->*table)[i][j] = sum.add((this->*table)[i][j]).add((other.*table)[i][j]).take();
    }
  }
}

BigGram::Result BigGram::over(const Rows& rows) const {
  const Index width = form.monomials(rows.matrix->shape.columns).size() + 1;
  const MomentPlaces places(form, rows.matrix->shape.columns);
  BigTable zeros;
  std::vector<std::pair<Index, Index>> summed;
  for (Index i = 0; i < width + rows.targets.columns; ++i) {
    for (Index j = 0, end = size_of(zeros.emplace_back(std::min(i + 1, width))); j < end; ++j) {
      if (places(i, j) == std::pair(i, j)) summed.emplace_back(i, j);
    }
    poll_interrupt();
  }
  const auto gram_of = [&](Range part, const Jitter& moves) {
    BigTable gram = zeros;
    Accumulator sum(form.length);
    for_each_block(rows.selection(), part, kBigBlockRows, [&](Selection own) {
      const BigTable columns = big_columns(rows, own, form, moves);
      for (const auto& [i, j] : summed) {
        gram[i][j] = sum.add(gram[i][j]).add(columns[i], columns[j]).take();
        poll_interrupt();
      }
    });
    return gram;
  };
  const Index numbers = width * width * form.length;
  const double cycles = kCyclesPerProduct * static_cast<double>(rows.count() * size_of(summed));
  return sum_stripes(
      rows, kBigBlockRows, count_stripes(cycles, numbers),
      [&](Range part) { return Result{gram_of(part, {}), gram_of(part, jitter), form.length}; },
      numbers);
}

BigResiduals::Result BigResiduals::Result::of(const Table& weighted, const Vector& weights,
                                              bool with_residuals) {
  Result found{weighted.colwise().squaredNorm(),
               Table::Constant(with_residuals ? weights.size() : 0, weighted.cols(), kNotANumber)};
  for (Index row = 0, next = 0; row < found.residuals.rows(); ++row) {
    if (weights[row] > 0) found.residuals.row(row) = weighted.row(next++) / std::sqrt(weights[row]);
  }
  return found;
}

void BigResiduals::Result::merge(const Result& other) {
  squares += other.squares;
  residuals.conservativeResize(residuals.rows() + other.residuals.rows(), squares.size());
  residuals.bottomRows(other.residuals.rows()) = other.residuals;
}

BigResiduals::Result BigResiduals::over(const Rows& rows) const {
  const Index width = size_of(polynomial.coefficients.at(0)), unknowns = size_of(factor.lower);
  const double cycles =
      kCyclesPerProduct * static_cast<double>(rows.count() * (width + unknowns * unknowns));
  return sum_stripes(rows, kLanes, count_stripes(cycles), [&](Range part) {
    Table weighted(part.size(), rows.targets.columns);
    Index count = 0;
    Accumulator sum(polynomial.length);
    const BigFloat one(1);
    const Vector weights =
        for_each_big_row(rows, rows.selection(), part, polynomial, {}, [&](const BigVector& row) {
          const BigFloat leverage =
              factor.inverse_form({row.begin() + width - unknowns, row.begin() + width}, sum);
          const BigFloat freedom = sum.add(one).subtract(leverage, one).take();
          for (Index k = 0; k < weighted.cols(); ++k) {
            sum.add(row, polynomial.coefficients[k]).subtract(row[width + k], one);
            weighted(count, k) = rounded_quotient(sum.take(), freedom);
          }
          ++count;
        });
    return Result::of(weighted.topRows(count), weights, with_residuals);
  });
}

}  // namespace vorofit
