// Weighted Gram matrices, of all rows or of a sample drawn by importance.
#include <algorithm>
#include <cmath>

#include "vorofit/objective/passes.hpp"

namespace vorofit {
namespace {

struct Sample {
  Indices rows;
  std::vector<double> boosts;  // 1 / probability
};

// One sample for each table of the request.
std::vector<Sample> draw_samples(const Data& data, const Request& request, Lines coefficients,
                                 Index tables) {
  const Index classes = request.theta.cols(),
              block_rows = most_block_rows(data, classes, Use::products);
  const double cycles =
      static_cast<double>(data.rows.count) * data.matrix->shape.product_cycles_per_row(classes);
  const Index stripes = count_stripes(cycles);
  std::vector<std::vector<Sample>> drawn(stripes, std::vector<Sample>(tables));
  parallel_for(stripes, [&](Index stripe) {
    BlockPass pass(data, request, coefficients, block_rows, Use::products);
    const Panel panel(2, block_rows);
    double *leverages = panel[0], *chances = panel[1];
    for_each_block(data.rows, split(data.rows.count, stripe, stripes, block_rows), block_rows,
                   [&](Selection rows) {
                     pass.load(rows);
                     pass.compute_scores();
                     pass.apply_loss();
                     pass.block->map_entries(EntryMap::square);
                     fill(leverages, rows.count, 1);
                     pass.block->add_scores({request.sampling.inverse_squares.data(), 0, 1},
                                            panel.slice(0, 1));
                     for (Index table = 0; table < tables; ++table) {
                       const Range own = split(classes, table, tables);
                       for (Index at = 0; at < rows.count; at += kLanes) {
                         Lanes rate{};
                         for (Index k = own.begin; k < own.end; ++k)
                           rate += request.sampling.rates[k] * load(pass.lines.curvatures[k] + at);
                         store(chances + at, rate * load(leverages + at));
                       }
                       Sample& sample = drawn[stripe][table];
                       for (Index i = 0; i < rows.count; ++i) {
                         if (chances[i] <= uniform_hash(rows[i])) continue;
                         sample.rows.push_back(rows[i]);
                         sample.boosts.push_back(std::max(1 / chances[i], 1.0));
                       }
                     }
                   });
  });
  for (Index table = 0; table < tables; ++table) {
    Sample& all = drawn[0][table];
    for (Index stripe = 1; stripe < stripes; ++stripe) {
      const Sample& part = drawn[stripe][table];
      all.rows.insert(all.rows.end(), part.rows.begin(), part.rows.end());
      all.boosts.insert(all.boosts.end(), part.boosts.begin(), part.boosts.end());
    }
  }
  return std::move(drawn[0]);
}

// The Gram matrices of one table, cut into tasks by rows (stripes), by matrices (runs) and by the
// lines of a matrix (bands). Only stripes need sums of their own.
class GramJob {
 public:
  GramJob(const Data& data, const Request& request, Lines coefficients, Index table,
          const double* boosts)
      : data_(data),
        request_(request),
        coefficients_(coefficients),
        table_(table),
        boosts_(boosts),
        classes_(request.theta.cols()),
        width_(data.matrix->shape.columns + 1),
        matrices_(request.sum == Sum::pair_grams ? classes_ * (classes_ - 1) / 2 : 1),
        block_rows_(most_block_rows(data, classes_, Use::gram)) {}

  Sums run() const {
    const Shape& shape = data_.matrix->shape;
    const double loading = shape.product_cycles_per_row(classes_);
    const double multiplying = static_cast<double>(matrices_) * shape.gram_cycles_per_row();
    const double cycles = static_cast<double>(data_.rows.count) * (loading + multiplying);
    // Every run and band loads the rows again.
    const Index affordable =
        std::clamp<Index>(static_cast<Index>(multiplying / loading / 8), 1, count_stripes(cycles));
    const Index runs = std::min(matrices_, affordable);
    const Index bands = std::clamp<Index>(affordable / runs, 1, divide_up(width_, 320));
    const Index parts = runs * bands;
    const Index numbers = width_ * width_ * matrices_;
    Index stripes = count_stripes(cycles / static_cast<double>(parts * parts), numbers);
    while (stripes > 1 && stripes * numbers > (parts > 1 ? 1 << 20 : 1 << 21)) stripes /= 2;
    stripes = std::clamp<Index>(divide_up(data_.rows.count, block_rows_), 1, stripes);

    std::vector<Sums> sums(stripes);
    for (Sums& of_stripe : sums) of_stripe.tables.emplace_back(width_, width_ * matrices_);
    parallel_for(stripes * parts, [&](Index task) {
      const Index stripe = task % stripes, run = task / stripes / bands,
                  band = task / stripes % bands;
      add_part(split(data_.rows.count, stripe, stripes, block_rows_), split(matrices_, run, runs),
               {band_start(band, bands), band_start(band + 1, bands)},
               request_.with_gradient && task < stripes, sums[stripe]);
    });
    for (Index stripe = 1; stripe < stripes; ++stripe) sums[0].add(sums[stripe], request_.sum);
    return std::move(sums[0]);
  }

 private:
  // Bands of a triangle have equal areas when they start at square roots.
  Index band_start(Index band, Index bands) const {
    const double share = std::sqrt(static_cast<double>(band) / static_cast<double>(bands));
    return std::min(width_, round_up(static_cast<Index>(share * static_cast<double>(width_)), 24));
  }

  void add_part(Range part, Range matrices, Range band, bool with_gradient, Sums& sums) const {
    const auto gram = [&](Index matrix) {
      return columns_of(sums.tables[0]).slice(matrix * width_, width_);
    };
    for (Index matrix = matrices.begin; matrix < matrices.end; ++matrix) {
      std::fill_n(gram(matrix)[band.begin], band.size() * width_, 0);
    }
    if (part.size() == 0) return;
    BlockPass pass(data_, request_, coefficients_, block_rows_, Use::gram);
    const Panel scratch(1, block_rows_);
    Index position = part.begin;
    for_each_block(data_.rows, part, block_rows_, [&](Selection rows) {
      pass.load(rows);
      if (boosts_)
        pass.responses.boost(boosts_ + std::exchange(position, position + rows.count), rows.count);
      if (with_gradient || request_.loss != Loss::squared) {
        pass.compute_scores();
        pass.apply_loss();
      }
      if (with_gradient) pass.add_to_gradient();
      for (Index matrix = matrices.begin; matrix < matrices.end; ++matrix) {
        pass.block->add_gram(weights_of(pass.lines, matrix, scratch[0]), band, gram(matrix));
      }
      if (matrices.size() * width_ > 256) poll_interrupt();
    });
    if (!with_gradient) return;
    Sums head = pass.finish();
    sums.losses = std::move(head.losses);
    sums.gradient = std::move(head.gradient);
  }

  const double* weights_of(const LossLines& lines, Index matrix, double* scratch) const {
    if (request_.loss == Loss::squared) return data_.is_weighted() ? lines.weights : nullptr;
    if (request_.sum == Sum::class_grams) return lines.curvatures[table_];
    if (request_.sum == Sum::pair_grams) {
      // matrix = k (k - 1) / 2 + l
      const auto k = static_cast<Index>((1 + std::sqrt(1 + 8 * static_cast<double>(matrix))) / 2);
      multiply_lines(lines.probabilities[k], lines.probabilities[matrix - k * (k - 1) / 2],
                     lines.length, scratch);
      multiply_lines(scratch, lines.weights, lines.length, scratch);
      return scratch;
    }
    return shared_curvature(lines);
  }

  const Data& data_;
  const Request& request_;
  const Lines coefficients_;
  const Index table_;
  const double* const boosts_;
  const Index classes_, width_, matrices_, block_rows_;
};

}  // namespace

Sums sum_grams(const Data& data, const Request& request, std::atomic<Index>& rows_read) {
  const Index classes = request.theta.cols(),
              tables = request.sum == Sum::class_grams ? classes : 1;
  Table storage;
  const Lines coefficients =
      Arrangement(data.matrix->shape, classes).arrange(columns_of(request.theta), storage);
  if (tables == 1 && request.sampling.rates.size() == 0)
    return GramJob(data, request, coefficients, 0, nullptr).run();

  std::vector<Sample> samples(tables);
  const bool is_sampled = request.sampling.rates.size() > 0;
  if (is_sampled) samples = draw_samples(data, request, coefficients, tables);
  Sums sums{{}, {}, {}, std::vector<Table>(tables)};
  parallel_for(tables, [&](Index table) {
    const Sample& sample = samples[table];
    Data chosen = data;
    if (is_sampled) chosen.rows = {0, size_of(sample.rows), sample.rows.data()};
    if (is_sampled || table > 0) rows_read += chosen.rows.count;
    const double* boosts = is_sampled ? sample.boosts.data() : nullptr;
    sums.tables[table] =
        std::move(GramJob(chosen, request, coefficients, table, boosts).run().tables[0]);
  });
  return sums;
}

}  // namespace vorofit
