#include "vorofit/reductions/scores.hpp"

#include "vorofit/losses/link.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/root_products.hpp"

namespace vorofit {
namespace {

constexpr double kLeastFreedomOfRow = 1e-7;  // of 1 - leverage
constexpr Index kMostSeriesTerms = 1000000;

Index contrasts_of(const Predictor& predictor) { return std::max<Index>(predictor.lines() - 1, 1); }

// Those of the contrasts, among a line a class.
MutableLines last_lines(MutableLines lines, Index count) {
  return lines.slice(lines.count - count, count);
}

// Takes a row's residuals r to (I - D G)^-power r, where D G has the row's leverages as its
// eigenvalues. Returns false if one of them is 1.
class Inflation {
 public:
  Inflation(Index contrasts, double power) : power_(power), term_(contrasts), moved_(contrasts) {}

  bool apply(const LossLines& loss, Lines forms, Index i, double repeats) {
    const Index count = term_.size();
    const MutableLines residuals = last_lines(loss.scores, count);
    const Lines curvatures = last_lines(loss.curvatures, count);
    if (count == 1) {
      const double freedom =
          std::max(kLeastFreedomOfRow, 1 - curvatures[0][i] / repeats * forms[0][i]);
      residuals[0][i] /= power_ == 1 ? freedom : std::sqrt(freedom);
      return freedom > kLeastFreedomOfRow;
    }
    // The binomial series. Leverages add up to the number of coefficients, so few rows are slow.
    const Lines p = last_lines(loss.probabilities, count);
    for (Index k = 0; k < count; ++k) term_[k] = residuals[k][i];
    const double least = kEpsilon * term_.cwiseAbs().maxCoeff();
    for (Index n = 1; n <= kMostSeriesTerms; ++n) {
      double mean = 0;
      for (Index k = 0; k < count; ++k) {
        moved_[k] = 0;
        for (Index l = 0; l < count; ++l) moved_[k] += forms[k * count + l][i] * term_[l];
        mean += p[k][i] * moved_[k];
      }
      const auto order = static_cast<double>(n);
      const double factor = (power_ + order - 1) / order * loss.weights[i] / repeats;
      for (Index k = 0; k < count; ++k)
        residuals[k][i] += term_[k] = factor * p[k][i] * (moved_[k] - mean);
      if (term_.cwiseAbs().maxCoeff() <= least) return true;
      if (n % 1024 == 0) poll_interrupt();
    }
    return false;
  }

 private:
  const double power_;
  Vector term_, moved_;
};

}  // namespace

ScoreSquares::Result ScoreSquares::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const Index width = shape.columns + 1, contrasts = contrasts_of(predictor),
              size = whitens ? root.cols() : width * contrasts;
  std::optional<RootProducts> products;
  if (whitens || power > 0) products.emplace(shape, root);
  const double cycles = (products ? products->cycles_per_row(shape) : 0) +
                        (whitens ? static_cast<double>(size * size) / 12
                                 : static_cast<double>(contrasts * (contrasts + 1) / 2) *
                                       shape.gram_cycles_per_row());
  const PassSize work{size * size, products ? products->lines() : 0, cycles, Use::gram};
  const auto gram_of = [&](Table& squares, Index k, Index l) {
    return MutableLines{&squares(l * width, k * width), size, width};
  };
  Result total = sum_blocks(rows, predictor, work, [&](BlockPass& pass) {
    Result part{evaluated(Table::Zero(size, size))};
    const Panel scratch(work.other_lines + 1, pass.block_rows), repeats(1, pass.block_rows),
        forms(power > 0 ? contrasts * contrasts : 0, pass.block_rows),
        whitened(whitens ? size : 0, pass.block_rows);
    const bool is_repeated = has_repeats && !rows.weights.empty();
    Inflation inflation(contrasts, power);
    pass.for_each([&](Selection own) {
      const LossLines& loss = pass.lines;
      const MutableLines residuals = last_lines(loss.scores, contrasts);
      pass.apply_loss();
      if (is_repeated) pack(rows.weights, own, repeats);
      if (power > 0) products->write_forms(pass, scratch, forms);
      for (Index i = 0; i < own.count && (power > 0 || is_repeated); ++i) {
        if (loss.weights[i] == 0) continue;
        const double count = is_repeated ? repeats[0][i] : 1;
        if (power > 0 && !inflation.apply(loss, forms, i, count) && part.decisive_row < 0)
          part.decisive_row = part.rows + i;
        for (Index k = 0; k < contrasts && is_repeated; ++k) residuals[k][i] /= std::sqrt(count);
      }
      part.rows += own.count;
      if (whitens) {
        products->for_each(pass, scratch, [&](Index j, Lines z) {
          fill(whitened[j], loss.length, 0);
          for (Index k = 0; k < contrasts; ++k)
            add_products(z[k], residuals[k], loss.length, whitened[j]);
        });
        return add_dots(whitened, whitened, loss.length, columns_of(part.squares));
      }
      for (Index k = 0; k < contrasts; ++k) {
        for (Index l = 0; l <= k; ++l) {
          multiply_lines(residuals[k], residuals[l], loss.length, scratch[0]);
          pass.block->add_gram(scratch[0], {0, width}, gram_of(part.squares, k, l));
        }
        if (size > 256) poll_interrupt();
      }
    });
    return part;
  });
  for (Index k = 1; k < contrasts && !whitens; ++k) {
    for (Index l = 0; l < k; ++l) mirror_upper(gram_of(total.squares, k, l));
  }
  mirror_upper(columns_of(total.squares));
  return total;
}

void GroupScores::Result::merge(const Result& other) {
  if (other.groups.empty()) return;
  Indices places(*std::max_element(other.groups.begin(), other.groups.end()) + 1, -1);
  for (Index at = 0; at < size_of(groups); ++at) {
    if (groups[at] < size_of(places)) places[groups[at]] = at;
  }
  for (const Index group : other.groups) {
    if (places[group] >= 0) continue;
    places[group] = size_of(groups);
    groups.push_back(group);
  }
  sums.conservativeResizeLike(Table::Zero(sums.rows(), size_of(groups)));
  for (Index at = 0; at < size_of(other.groups); ++at)
    sums.col(places[other.groups[at]]) += other.sums.col(at);
}

GroupScores::Result GroupScores::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const Index width = shape.columns + 1, contrasts = contrasts_of(predictor),
              size = width * contrasts;
  const PassSize work{size * count, 0, 2 * static_cast<double>(contrasts) * shape.entries_per_row};
  return sum_blocks(rows, predictor, work, [&](BlockPass& pass) {
    Result part{{}, Table(size, 0)};
    std::vector<std::int32_t> places(count, -1);
    const Panel groups(1, pass.block_rows);
    const Lines residuals = last_lines(pass.lines.scores, contrasts);
    pass.for_each([&](Selection own) {
      pack(rows.groups, own, groups);
      pass.apply_loss();
      for (Index i = 0; i < own.count; ++i) {
        const Index group = static_cast<Index>(groups[0][i]) - first;
        if (group < 0 || group >= count || pass.lines.weights[i] == 0) continue;
        if (places[group] < 0) {
          const Index place = size_of(part.groups);
          if (place == part.sums.cols())
            part.sums.conservativeResize(size, std::min(2 * place + 1, count));
          part.sums.col(place).setZero();
          part.groups.push_back(group);
          places[group] = static_cast<std::int32_t>(place);
        }
        for (Index k = 0; k < contrasts; ++k) {
          double* sums = &part.sums(k * width, places[group]);
          pass.block->scatter(i, residuals[k][i], sums);
          sums[width - 1] += residuals[k][i];
        }
      }
    });
    part.sums.conservativeResize(size, size_of(part.groups));
    return part;
  });
}

JeffreysGradient::Result JeffreysGradient::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const RootProducts products(shape, root);
  const Coefficients coefficients(shape, predictor);
  const PassSize work{predictor.theta.size(), products.lines(), products.cycles_per_row(shape)};
  return sum_blocks(rows, predictor, work, [&](BlockPass& pass) {
    Result part{Table::Zero(shape.columns + 1, 1)};
    const Panel scratch(products.lines(), pass.block_rows), forms(1, pass.block_rows);
    pass.for_each([&](Selection) {
      const LossLines& loss = pass.lines;
      products.write_forms(pass, scratch, forms);
      pass.multiply(coefficients, loss.scores);
      for (Index at = 0; at < loss.length; at += kLanes) {
        const Logistic link(load(loss.scores[0] + at));
        const Lanes leverage =
            load(loss.weights + at) * link.rest * link.inverse * link.inverse * load(forms[0] + at);
        store(forms[0] + at, leverage * (0.5 - link.complement()));
      }
      pass.add_transposed_product(forms, part.gradient);
    });
    return part;
  });
}

}  // namespace vorofit
