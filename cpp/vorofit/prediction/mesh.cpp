#include "vorofit/prediction/mesh.hpp"

#include <cmath>
#include <numeric>

#include "vorofit/matrix/dense.hpp"

namespace vorofit {
namespace {

// Along a row of the mesh each score is a line in x, and the winners are their upper envelope.
// A pixel's winner is found with the arithmetic of predict_labels. It then keeps every later pixel
// at which its exact lead over all others exceeds what rounding could undo.
class Envelope {
 public:
  Envelope(const LinearModel& model, double largest_x) : largest_x_(largest_x) {
    if (model.coefficients.count == 1) lines_.push_back({0, 0, 0});
    for (Index k = 0; k < model.coefficients.count; ++k) {
      lines_.push_back({model.coefficients[k][0], model.coefficients[k][1], model.intercepts[k]});
    }
  }

  void move_to_row(double y) {
    y_ = y;
    for (Line& line : lines_) {
      line.rounding =
          8 * kEpsilon *
          (std::abs(line.of_x) * largest_x_ + std::abs(line.of_y * y) + std::abs(line.intercept));
      if (!std::isfinite(line.rounding)) throw NotFinite();
    }
  }

  // The winner at x, and a bound below which it surely still wins.
  std::pair<Index, double> run_from(double x) {
    const auto fused = [](double left, double right, double addend) {
      return multiply_add(broadcast(left), broadcast(right), broadcast(addend))[0];
    };
    const Line* winner = lines_.data();
    for (Line& line : lines_) {
      line.score = fused(line.of_y, y_, fused(line.of_x, x, line.intercept));
      if (line.score > winner->score) winner = &line;
    }
    double reach = kInfinity;
    for (const Line& line : lines_) {
      if (&line == winner) continue;
      const double lead = winner->score - line.score - winner->rounding - line.rounding;
      const double gain = line.of_x - winner->of_x;
      if (!(lead > 0)) return {winner - lines_.data(), x};
      if (gain > 0) reach = std::min(reach, lead / gain);
    }
    return {winner - lines_.data(), x + reach};
  }

 private:
  struct Line {
    double of_x, of_y, intercept;
    double rounding = 0, score = 0;
  };
  std::vector<Line> lines_;
  const double largest_x_;
  double y_ = 0;
};

}  // namespace

void predict_mesh(const Mesh& mesh, const LinearModel& model, const LabelWriter& writer) {
  const Index width = mesh.xs.size(), height = mesh.ys.size();
  Indices order;  // empty if the axis is sorted
  Vector sorted = mesh.xs;
  if (!std::is_sorted(sorted.begin(), sorted.end())) {
    order.resize(width);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return mesh.xs[a] < mesh.xs[b]; });
    sorted = mesh.xs(order);
  }
  const Index stripes = std::min(
      height, count_stripes(static_cast<double>(height * (width + 60 * model.coefficients.count))));
  parallel_for(stripes, [&](Index stripe) {
    Envelope envelope(model, mesh.xs.cwiseAbs().maxCoeff());
    Index runs = 0;
    for (Range rows = split(height, stripe, stripes); rows.size() > 0; ++rows.begin) {
      envelope.move_to_row(mesh.ys[rows.begin]);
      const Index row_start = rows.begin * width;
      for (Index begin = 0, end; begin < width; begin = end) {
        const std::pair<Index, double> run = envelope.run_from(sorted[begin]);
        end =
            std::lower_bound(sorted.begin() + begin + 1, sorted.end(), run.second) - sorted.begin();
        if (order.empty()) {
          writer.fill(row_start + begin, end - begin, run.first);
        } else {
          writer.write(
              end - begin, [&](Index i) { return row_start + order[begin + i]; },
              [&](Index) { return run.first; });
        }
        if (++runs % 64 == 0) poll_interrupt();
      }
    }
  });
}

void predict_mapped_mesh(const Mesh& mesh, Lines centres, const LinearModel& model,
                         const LabelWriter& writer) {
  constexpr Index kPoints = 256;
  const Index width = mesh.xs.size(), pixels = width * mesh.ys.size();
  const Index columns = feature_count(2, centres);
  const Index stripes =
      count_stripes(static_cast<double>(pixels * (columns + model.coefficients.count)));
  // Sums are taken in the order that a C array of these features would get.
  const bool by_rows = DenseMatrix::keeps_rows(columns, model.coefficients.count);
  parallel_for(stripes, [&](Index stripe) {
    const Panel features(columns, kPoints), transposed(by_rows ? kPoints : 0, columns);
    fill(features[0], kPoints, 0);
    fill(features[1], kPoints, 0);
    for_each_block(
        {0, pixels}, split(pixels, stripe, stripes, kPoints), kPoints, [&](Selection points) {
          for (Index done = 0, run; done < points.count; done += run) {
            const Index row = (points.first + done) / width, column = (points.first + done) % width;
            run = std::min(points.count - done, width - column);
            std::copy_n(mesh.xs.data() + column, run, features[0] + done);
            std::fill_n(features[1] + done, run, mesh.ys[row]);
          }
          append_features(2, centres, points.count, features);
          View view{features.data, Element::float64, points.count, columns, 1, features.stride};
          if (by_rows) {
            pack(view.transposed(), {0, columns}, transposed);
            view = {transposed.data, Element::float64, points.count, columns, transposed.stride, 1};
          }
          predict_labels(DenseMatrix(view), {0, points.count}, model,
                         {writer.classes, writer.bytes, writer.out + points.first * writer.bytes});
        });
  });
}

}  // namespace vorofit
