#include "vorofit/matrix/sparse_block.hpp"

#include <algorithm>

namespace vorofit {
namespace {

template <class Number>
Number* with_room(Eigen::VectorX<Number>& buffer, Index size) {
  if (size + kLanes > buffer.size()) buffer.setZero(2 * size + kLanes);
  return buffer.data();
}

}  // namespace

SparseBlock::SparseBlock(const SparseView& view, Index most_rows)
    : view_(view),
      usual_length_(
          round_up(std::min<Index>(3 * view.offsets[view.rows] / view.rows / 2, 64) + 1, kLanes)),
      starts_(most_rows + 1) {}

void SparseBlock::load(Selection rows) {
  rows_ = rows.count;
  for (Index i = 0, total = 0; i < rows.padded(); ++i) {
    if (i < rows.count) total += view_.offsets[rows[i] + 1] - view_.offsets[rows[i]];
    starts_[i + 1] = total;
  }
  values_ = view_.values + view_.offsets[rows[0]];
  indices_ = view_.indices + view_.offsets[rows[0]];
  if (!rows.list) return;
  values_ = with_room(own_values_, entries());
  indices_ = with_room(own_indices_, entries());
  for (Index i = 0; i < rows.count; ++i) {
    const Index from = view_.offsets[rows[i]], length = starts_[i + 1] - starts_[i];
    std::copy_n(view_.values + from, length, own_values_.data() + starts_[i]);
    std::copy_n(view_.indices + from, length, own_indices_.data() + starts_[i]);
  }
}

void SparseBlock::add_scores_of_one(const double* coefficients, double* scores) {
  const Index count = entries(), usual = usual_length_;
  const double* values = values_;
  const std::int32_t* indices = indices_;
  double* products = with_room(by_entry_, count + usual);
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    prefetch_past(values + at, 4096);
    prefetch_past(indices + at, 2048);
    store(products + at, vorofit::load(values + at) * make_lanes([&](Index lane) {
                           return coefficients[indices[at + lane]];
                         }));
  }
  for (; at < count; ++at) products[at] = values[at] * coefficients[indices[at]];

  for (Index first = 0; first < rows_; first += kLanes) {
    Lanes sums[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane) {
      const Index begin = starts_[first + lane], length = starts_[first + lane + 1] - begin;
      Lanes total{}, remaining = static_cast<double>(length) - lane_numbers();
      for (at = 0; at < std::max(usual, length); at += kLanes, remaining -= kLanes) {
        const Lanes terms = vorofit::load(products + begin + at);
        total = remaining > 0 ? total + terms : total;
      }
      sums[lane] = total;
    }
    store(scores + first, vorofit::load(scores + first) + sum_each(sums));
  }
}

void SparseBlock::add_gradient_of_one(const double* residuals, double* gradient) {
  const Index count = entries(), usual = usual_length_;
  const double* values = values_;
  const std::int32_t* indices = indices_;
  double* factors = with_room(by_entry_, count + usual);
  for (Index i = 0, rows = rows_; i < rows; ++i) {
    // What spills past a row's end is overwritten by the next.
    const Index begin = starts_[i], length = std::max(usual, starts_[i + 1] - begin);
    const Lanes residual = broadcast(residuals[i]);
    for (Index at = 0; at < length; at += kLanes) store(factors + begin + at, residual);
  }
  for (Index at = 0; at < count; ++at) factors[at] *= values[at];
#pragma GCC unroll 4
  for (Index at = 0; at < count; ++at) gradient[indices[at]] += factors[at];
}

void SparseBlock::add_scores(Lines coefficients, MutableLines scores) {
  if (scores.count == 1) return add_scores_of_one(coefficients.data, scores.data);
  for (Index first = 0; first < scores.count; first += kLanes) {
    for (Index i = 0; i < rows_; ++i) {
      Lanes sums{};
      for (Index at = starts_[i]; at < starts_[i + 1]; ++at) {
        sums = multiply_add(broadcast(values_[at]),
                            vorofit::load(coefficients[indices_[at]] + first), sums);
      }
      for (Index k = first; k < std::min(first + kLanes, scores.count); ++k)
        scores[k][i] += sums[k - first];
    }
  }
}

void SparseBlock::add_gradient(Lines residuals, MutableLines gradient) {
  if (residuals.count == 1) return add_gradient_of_one(residuals.data, gradient.data);
  const double* values = values_;
  const std::int32_t* indices = indices_;
  for (Index first = 0; first < residuals.count; first += kLanes) {
    for (Index i = 0; i < rows_; ++i) {
      const Lanes of_row = make_lanes([&](Index lane) {
        return first + lane < residuals.count ? residuals[first + lane][i] : 0.0;
      });
      for (Index at = starts_[i], end = starts_[i + 1]; at < end; ++at) {
        double* sums = gradient[indices[at]] + first;
        store(sums, multiply_add(broadcast(values[at]), of_row, vorofit::load(sums)));
      }
    }
  }
}

void SparseBlock::scatter(Index row, double factor, double* dense) const {
  for (Index at = starts_[row]; at < starts_[row + 1]; ++at)
    dense[indices_[at]] += factor * values_[at];
}

// Both triangles are filled: that needs no order among the indices, and its loops are predictable.
void SparseBlock::add_gram(const double* weights, Range band, MutableLines gram) {
  for (Index i = 0; i < rows_; ++i) {
    const double weight = weights ? weights[i] : 1;
    for (Index at = starts_[i]; at < starts_[i + 1]; ++at) {
      if (indices_[at] >= band.begin && indices_[at] < band.end)
        scatter(i, weight * values_[at], gram[indices_[at]]);
    }
    if (band.end > view_.columns && band.size() > 0) {
      scatter(i, weight, gram[view_.columns]);
      gram[view_.columns][view_.columns] += weight;
    }
  }
}

void SparseBlock::copy_columns(const ColumnList& list, MutableLines out) const {
  for (Index line = 0; line < size_of(list.columns); ++line) fill(out[line], rows_, 0);
  for (Index i = 0; i < rows_ && !list.columns.empty(); ++i) {
    for (Index at = starts_[i]; at < starts_[i + 1]; ++at) {
      if (const Index line = list.places[indices_[at]]; line >= 0) out[line][i] = values_[at];
    }
  }
}

void SparseBlock::raise_maxima(double* maxima) const {
  for (Index at = 0; at < entries(); ++at)
    maxima[indices_[at]] = std::max(maxima[indices_[at]], std::abs(values_[at]));
}

void SparseBlock::map_entries(EntryMap map) {
  double* mapped = with_room(own_values_, entries());
  map_line(map, values_, entries(), mapped);
  values_ = mapped;
}

}  // namespace vorofit
