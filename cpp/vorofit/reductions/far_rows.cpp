#include "vorofit/reductions/far_rows.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {
namespace {

constexpr Index kSampleRows = 32, kBlockRows = 1024;
// In median deviations: an outlier lies beyond the first, and its highest power beyond the second.
constexpr double kLeastDistance = 12, kLeastPower = 1e6;

template <class Key>
Indices increasing(Index count, const Key& key) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  return order;
}

Indices sample_of(const FarRows& kept) {
  Indices order = increasing(kept.keys.size(), [&](Index row) { return kept.keys[row]; });
  order.resize(std::min(kSampleRows, (kept.keys.array() < kInfinity).count()));
  return order;
}

double centre_of(const FarRows& kept, const Indices& sample, Index column) {
  const Vector values = kept.rows(sample, column);
  return sample.empty() ? 0 : lower_median({values.begin(), values.end()});
}

// Drops what is neither in the sample nor among the farthest. Returns, for each column, the
// distance within which no further row would be kept.
Vector thin(FarRows& kept) {
  const Indices sample = sample_of(kept);
  std::set<Index> chosen(sample.begin(), sample.end());
  Vector reached = Vector::Zero(kept.rows.cols());
  for (Index j = 0; j < kept.rows.cols(); ++j) {
    const Vector distances = (kept.rows.col(j).array() - centre_of(kept, sample, j)).abs();
    Indices farthest;
    for (const Index row : increasing(distances.size(), [&](Index i) { return -distances[i]; })) {
      if (distances[row] == 0 || std::any_of(farthest.begin(), farthest.end(), [&](Index other) {
            return distances[other] == distances[row] && kept.rows.row(other) == kept.rows.row(row);
          }))
        continue;
      farthest.push_back(row);
      if (size_of(farthest) <= FarRows::kMostOutliers) continue;
      reached[j] = distances[row];
      break;
    }
    chosen.insert(farthest.begin(), farthest.end());
  }
  const Indices rows(chosen.begin(), chosen.end());
  kept = {kept.rows(rows, Eigen::indexing::all), kept.keys(rows)};
  return reached;
}

void append(FarRows& kept, const FarRows& other) {
  kept.rows.conservativeResize(kept.rows.rows() + other.rows.rows(), other.rows.cols());
  kept.rows.bottomRows(other.rows.rows()) = other.rows;
  kept.keys.conservativeResize(kept.rows.rows());
  kept.keys.tail(other.keys.size()) = other.keys;
}

// Copies the rows of a block that have weight and are finite.
class Reader {
 public:
  Reader(const Rows& rows, const Indices& skipped, Index most_rows)
      : stored_(*rows.matrix),
        skipped_(skipped),
        responses_(rows, {}, 0, most_rows),
        variables_(stored_.columns, most_rows) {}

  // With `fences`, only the rows beyond them.
  Table read(Selection block, const FarRows::Fences* fences) {
    responses_.load(block);
    stored_.copy(block, {0, stored_.columns}, variables_);
    Eigen::Map<Table, 0, Eigen::OuterStride<>> values(variables_.data, block.count, stored_.columns,
                                                      Eigen::OuterStride<>(variables_.stride));
    values(Eigen::indexing::all, skipped_).setZero();
    Vector excesses = Vector::Constant(block.count, fences ? 0 : 1);
    for (Index j = 0; j < values.cols() && fences; ++j) {
      excesses.array() = excesses.array().max((values.col(j).array() - fences->centres[j]).abs() -
                                              fences->distances[j]);
    }
    Indices chosen;
    for (Index i = 0; i < block.count; ++i) {
      if (excesses[i] > 0 && responses_.weights()[i] > 0 && values.row(i).allFinite())
        chosen.push_back(i);
    }
    return values(chosen, Eigen::indexing::all);
  }

 private:
  const StoredRows stored_;
  const Indices& skipped_;
  Responses responses_;
  const Panel variables_;
};

}  // namespace

Table FarRows::Fences::within(const Table& rows) const {
  Indices chosen;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (((rows.row(i).transpose() - centres).array().abs() <= distances.array()).all())
      chosen.push_back(i);
  }
  return rows(chosen, Eigen::indexing::all);
}

FarRows FarRows::of(const Rows& rows, const Table& points, const Indices& skipped) {
  const Index block_rows = std::min(kBlockRows, rows.selection().padded());
  Reader reader(rows, skipped, block_rows);
  const Indices few = spread_rows(rows.selection(), kSampleRows);
  FarRows kept{reader.read(Selection{0, size_of(few), few.data()}.simplified(), nullptr), {}};
  kept.keys = Vector::NullaryExpr(kept.rows.rows(), [&](Index i) {
    return uniform_hash(i) * static_cast<double>(few.size()) / static_cast<double>(rows.count());
  });
  Fences fences = kept.fences(points);
  // Whether a power of such a column is 0 on all usual rows can then be told from those kept.
  const Table usual = fences.within(kept.rows);
  for (Index j = 0; j < usual.cols() && usual.rows() > 0; ++j) {
    if (size_of(std::set(usual.col(j).begin(), usual.col(j).end())) < points.rows())
      fences.distances[j] = (usual.col(j).array() - fences.centres[j]).abs().maxCoeff();
  }
  const auto outside = (points.rowwise() - fences.centres.transpose()).cwiseAbs().rowwise() -
                       fences.distances.transpose();
  if (rows.count() <= kSampleRows || !(outside.array() > 0).any()) return kept;

  rows.count_pass();
  Index held = 0;
  for_each_block(rows.selection(), {0, rows.count()}, block_rows, [&](Selection own) {
    const Table far = reader.read(own, &fences);
    if (far.rows() == 0) return;
    append(kept, {far, Vector::Constant(far.rows(), kInfinity)});
    if (kept.rows.rows() < 2 * (held + kMostOutliers)) return;
    fences.distances = fences.distances.cwiseMax(thin(kept));
    held = kept.rows.rows();
  });
  return kept;
}

void FarRows::merge(const FarRows& other) {
  append(*this, other);
  if (rows.rows() > 2 * kMostOutliers * (rows.cols() + 1)) thin(*this);
}

Table FarRows::sample() const { return rows(sample_of(*this), Eigen::indexing::all); }

void FarRows::forget(const Vector& row) {
  Indices others;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (rows.row(i) != row.transpose()) others.push_back(i);
  }
  *this = {rows(others, Eigen::indexing::all), keys(others)};
}

FarRows::Fences FarRows::fences(const Table& points) const {
  const Indices sample = sample_of(*this);
  const double deviations =
      std::max(kLeastDistance, std::pow(kLeastPower, 1 / static_cast<double>(points.rows() - 1)));
  Fences found{Vector(rows.cols()), Vector::Constant(rows.cols(), kInfinity)};
  for (Index j = 0; j < rows.cols(); ++j) {
    const double centre = found.centres[j] = centre_of(*this, sample, j);
    // Where most values are the same, only the others have a spread, and the sample may miss them.
    for (const Vector& values : {Vector(rows(sample, j)), Vector(points.col(j))}) {
      std::set<double> distances;  // so that a code for missing values counts once
      for (const double value : values) {
        if (std::abs(value - centre) > 0) distances.insert(std::abs(value - centre));
      }
      if (distances.empty() || sample.empty()) continue;
      found.distances[j] = deviations * lower_median({distances.begin(), distances.end()});
      break;
    }
  }
  return found;
}

}  // namespace vorofit
