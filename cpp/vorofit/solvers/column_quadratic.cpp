// Coordinate descent as in glmnet (Friedman, Hastie and Tibshirani, 2010): a move updates the
// scores of the rows of one column.
#include "vorofit/reductions/block_pass.hpp"
#include "vorofit/solvers/quadratic.hpp"

namespace vorofit {
namespace {

// A pointer to `load` itself could not be inlined below -O2, where it must be.
constexpr auto kReadLanes = [](const double* from) { return load(from); };

struct Column {
  const double* values;
  const std::int32_t* rows;  // null: all, in order
  Index count;

  // The sum of x * term(row).
  template <class Term>
  double dot(const Term& term) const {
    if (!rows) return dense_dot(term);
    const auto product = [&](Index at) {
      return values[at] * term(rows[at], [](const double* from) { return *from; });
    };
    double total = 0;
    Index at = 0;
    for (; at + 4 <= count; at += 4)
      total += (product(at) + product(at + 1)) + (product(at + 2) + product(at + 3));
    for (; at < count; ++at) total += product(at);
    return total;
  }

  // out[row] += change * x * factor(row)
  template <class Factor>
  void add_to(double* out, double change, const Factor& factor) const {
    for (Index at = 0; at < count && rows; ++at)
      out[rows[at]] +=
          change * values[at] * factor(rows[at], [](const double* from) { return *from; });
    for (Index at = 0; at < count && !rows; at += kLanes)
      store(out + at, load(out + at) + change * load(values + at) * factor(at, kReadLanes));
  }

 private:
  template <class Term>
  double dense_dot(const Term& term) const {
    Lanes totals[2] = {};
    for (Index at = 0; at < count; at += kLanes) {
      totals[0] = multiply_add(load(values + at), term(at, kReadLanes), totals[0]);
      std::swap(totals[0], totals[1]);
    }
    return sum(totals[0] + totals[1]);
  }
};

// With z = X d, (H d) at column x and class k is the sum of x w p_k (z_k - mean of z under p). For
// the logistic loss `weights_` is the curvature and there is no mean.
class ColumnQuadratic final : public Quadratic {
 public:
  ColumnQuadratic(const Problem& problem, const Predictor& predictor, const Indices& entries,
                  const Vector& floors, const SparseMatrix* by_column)
      : lines_(problem.lines), length_(round_up(problem.shape().rows, kLanes)) {
    const Index width = problem.width();
    Indices places(width, -1), copied;
    for (const Index entry : entries) {
      if (const Index j = entry % width; !by_column && j < width - 1) places[j] = 0;
    }
    for (Index j = 0; j < width; ++j) {
      if (places[j] == 0) places[j] = size_of(copied), copied.push_back(j);
    }
    places.back() = size_of(copied);
    const Table curvatures = read_rows(problem, predictor, ColumnList(copied, width - 1));

    diagonal.resize(size_of(entries));
    for (const Index entry : entries) {
      const Index j = entry % width, k = entry / width;
      Column column{copies_.data(), nullptr, length_};
      if (places[j] >= 0) {
        column.values += places[j] * length_;
      } else {
        const SparseView& view = by_column->view();
        column = {view.values + view.offsets[j], view.indices + view.offsets[j],
                  view.offsets[j + 1] - view.offsets[j]};
      }
      double square = 0;
      for (Index at = 0; at < column.count && column.rows; ++at)
        square += column.values[at] * column.values[at] * curvatures(column.rows[at], k);
      if (!column.rows) square = copies_.col(places[j]).cwiseAbs2().dot(curvatures.col(k));
      const double ridge = std::max(problem.penalty.ridge[j], floors[size_of(entries_)] - square);
      diagonal[size_of(entries_)] = square + ridge;
      entries_.push_back({column, k, ridge});
    }
    scores_.setZero(length_, lines_);
    means_.setZero(length_);
  }

  double product_at(Index at) override {
    const Entry& entry = entries_[at];
    const double *weights = &weights_(0, entry.line), *scores = &scores_(0, entry.line),
                 *means = means_.data();
    const double of_loss = lines_ == 1
                               ? entry.column.dot([=](Index i, auto read) {
                                   return read(weights + i) * read(scores + i);
                                 })
                               : entry.column.dot([=](Index i, auto read) {
                                   return read(weights + i) * (read(scores + i) - read(means + i));
                                 });
    return of_loss + entry.ridge * entry.moved;
  }

  void move(Index at, double change) override {
    Entry& entry = entries_[at];
    entry.moved += change;
    entry.column.add_to(&scores_(0, entry.line), change, kOne);
    if (lines_ == 1) return;
    entry.column.add_to(
        means_.data(), change,
        [shares = &probabilities_(0, entry.line)](Index i, auto read) { return read(shares + i); });
  }

  void tidy() override {
    centre(scores_);
    means_.setZero();
  }

  Vector multiply(const Indices& support, const Vector& vector) override {
    scratch_.resize(length_, lines_);
    Indices starts(lines_ + 1, 0);  // class k has the support from starts[k] on
    double cycles = static_cast<double>(scratch_.size());
    for (const Index at : support) {
      ++starts[entries_[at].line + 1];
      cycles += static_cast<double>(entries_[at].column.count);
    }
    for (Index k = 0; k < lines_; ++k) starts[k + 1] += starts[k];
    const Index parts = count_stripes(cycles);
    const auto for_each_line = [&](const auto& action) {
      parallel_for(std::min(parts, lines_), [&](Index part) {
        for (Index k = part; k < lines_; k += parts) action(k, &scratch_(0, k));
      });
    };
    for_each_line([&](Index k, double* line) {
      fill(line, length_, 0);
      for (Index at = starts[k]; at < starts[k + 1]; ++at)
        entries_[support[at]].column.add_to(line, vector[at], kOne);
    });
    centre(scratch_);
    Vector product(vector.size());
    for_each_line([&](Index k, double* line) {
      multiply_lines(line, &weights_(0, k), length_, line);
      for (Index at = starts[k]; at < starts[k + 1]; ++at) {
        const Entry& entry = entries_[support[at]];
        product[at] = entry.column.dot([=](Index i, auto read) { return read(line + i); }) +
                      entry.ridge * vector[at];
      }
    });
    return product;
  }

 private:
  static constexpr auto kOne = [](Index, auto) { return 1.0; };

  struct Entry {
    Column column;
    Index line;
    double ridge, moved = 0;
  };

  // Twice, since the first mean may be far larger than what remains.
  void centre(Table& scores) const {
    constexpr Index kRun = 256;  // rows that stay in cache
    if (lines_ == 1) return;
    const Index parts = count_stripes(static_cast<double>(scores.size()));
    parallel_for(parts, [&](Index part) {
      for (Range own = split(length_, part, parts, kRun); own.size() > 0; own.begin += kRun) {
        const Index count = std::min(kRun, own.size());
        for (int round = 0; round < 2; ++round) {
          Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kRun> means(count);
          means.setZero();
          for (Index k = 0; k < lines_; ++k)
            means += scores.col(k)
                         .segment(own.begin, count)
                         .cwiseProduct(probabilities_.col(k).segment(own.begin, count));
          scores.middleRows(own.begin, count).colwise() -= means;
        }
      }
    });
  }

  // Fills the tables by row, and returns the curvatures.
  Table read_rows(const Problem& problem, const Predictor& predictor, const ColumnList& copied) {
    struct Nothing {
      void merge(Nothing) {}
    };
    Table curvatures(length_, lines_);
    copies_.resize(length_, size_of(copied.columns) + 1);
    copies_.rightCols(1).setOnes();
    weights_.resize(length_, lines_);
    probabilities_.resize(length_, lines_ > 1 ? lines_ : 0);
    sum_blocks(problem.source.rows(), predictor, {}, [&](BlockPass& pass) {
      pass.for_each([&](Selection own) {
        pass.apply_loss();
        pass.block->copy_columns(copied, columns_of(copies_).from(own.first));
        const LossLines& lines = pass.lines;
        for (Index k = 0; k < lines_; ++k) {
          std::copy_n(lines.curvatures[k], lines.length, &curvatures(own.first, k));
          if (lines_ == 1) continue;
          std::copy_n(lines.probabilities[k], lines.length, &probabilities_(own.first, k));
          multiply_lines(lines.probabilities[k], lines.weights, lines.length,
                         &weights_(own.first, k));
        }
      });
      return Nothing();
    });
    if (lines_ == 1) weights_ = curvatures;
    return curvatures;
  }

  const Index lines_, length_;
  std::vector<Entry> entries_;
  Table copies_;                                      // of dense columns, and then ones
  Table weights_, probabilities_, scores_, scratch_;  // (rows, lines)
  Vector means_;
};

}  // namespace

std::unique_ptr<Quadratic> quadratic_of_columns(const Problem& problem, const Predictor& predictor,
                                                const Indices& entries, const Vector& floors,
                                                const SparseMatrix* by_column) {
  return std::make_unique<ColumnQuadratic>(problem, predictor, entries, floors, by_column);
}

}  // namespace vorofit
