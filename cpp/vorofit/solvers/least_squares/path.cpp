#include "vorofit/solvers/least_squares/path.hpp"

#include <algorithm>
#include <numeric>

#include "vorofit/prediction/batch.hpp"
#include "vorofit/problem/units.hpp"
#include "vorofit/reductions/block_pass.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/unpenalised.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {
namespace {

Verdict solve(Problem problem, const Options& options, Table& theta) {
  Point point = problem.evaluate(std::move(theta));
  if (!std::isfinite(point.value)) throw NotFinite();
  Verdict verdict;
  if (problem.penalty.is_none()) {
    const ResidualCheck check = iterate_to_rounding(problem, point);
    verdict = {check.is_acceptable(), check.gap(), point.value, 1, "conjugate-gradients"};
  } else {
    std::shared_ptr<DualState> no_dual;
    const Outcome outcome = minimise(std::move(problem), options, point, no_dual);
    verdict = {outcome.stop == Stop::converged, outcome.certificate.gap, point.value,
               outcome.whole_iterations(options), outcome.method};
  }
  theta = std::move(point.theta);
  return verdict;
}

// A lasso's minimum is piecewise linear in its strength, so the two steps before foretell this one.
// An entry stops at 0.
class Foresight {
 public:
  explicit Foresight(Index steps) : lassos_(steps) {}

  Table start(const Problem& problem, const Table& thetas, Index step) {
    lassos_[step] = problem.penalty.lasso[0];
    if (step < 2) return thetas.col(0);
    const double share =
        (lassos_[step] - lassos_[step - 1]) / (lassos_[step - 1] - lassos_[step - 2]);
    const auto last = thetas.col(step - 1).array();
    if (!(share > 0 && share <= 1)) return last;
    const Eigen::ArrayXd next = last + share * (last - thetas.col(step - 2).array());
    return (next * last > 0 || problem.penalty.lasso.array() == 0).select(next, 0);
  }

 private:
  Vector lassos_;
};

// A lasso uses few of many columns. So a batch of steps is solved on a copy of the likely ones, and
// one pass over all the columns then checks the whole batch. A column that might be wanted joins
// the copy, and the steps that missed it are solved again.
class ScreenedPath {
 public:
  ScreenedPath(const ProblemAt& problem_at, Index steps, const Options& options)
      : problem_at_(problem_at),
        options_(options),
        whole_(problem_at(0)),
        own_source_(whole_.source),
        is_copied_(whole_.shape().columns),
        path_{{}, Table::Zero(1, steps), std::vector<Verdict>(steps)} {
    note(Route::screened_least_squares);
  }

  Path run() {
    const Index steps = path_.thetas.cols();
    Foresight foresight(steps);
    Vector slopes = whole_.evaluate(Table::Zero(whole_.width(), 1)).gradient;
    for (Index first = 0; first < steps; first += tuning::kScreenedSteps) {
      Indices open(std::min(tuning::kScreenedSteps, steps - first));
      std::iota(open.begin(), open.end(), first);
      const Index last = open.back();
      Vector margins = screening_margins(problem_at_(last), slopes, 0);
      // The copy cannot be empty.
      if (path_.columns.empty() && margins.minCoeff() >= 0) margins[0] = -1;
      for (bool is_new = true; !open.empty(); is_new = false) {
        copy_columns(margins);
        for (const Index step : open) {
          const Problem problem = on_copy(problem_at_(step));
          Table theta =
              is_new ? foresight.start(problem, path_.thetas, step) : path_.thetas.col(step);
          path_.verdicts[step] = solve(problem, options_, theta);
          path_.thetas.col(step) = theta;
        }
        const Table all_slopes = slopes_at(open);
        if (open.back() == last) slopes = all_slopes.rightCols(1);
        open = unproved(open, all_slopes, margins);
      }
    }
    path_.thetas = to_user(on_copy(whole_), path_.thetas).theta;
    return std::move(path_);
  }

 private:
  // Those steps that some other column may improve, with each column's least margin.
  Indices unproved(const Indices& steps, const Table& slopes, Vector& least_margins) const {
    Indices open;
    least_margins.setConstant(kInfinity);
    for (Index at = 0; at < size_of(steps); ++at) {
      const Verdict& verdict = path_.verdicts[steps[at]];
      Vector margins = screening_margins(problem_at_(steps[at]), slopes.col(at),
                                         verdict.is_met ? verdict.gap * verdict.value : 0);
      margins(path_.columns).setConstant(kInfinity);
      if (margins.minCoeff() < 0) open.push_back(steps[at]);
      least_margins = least_margins.cwiseMin(margins);
    }
    return open;
  }

  // Adds the columns whose margins are most negative, for their size.
  void copy_columns(const Vector& margins) {
    std::vector<std::pair<double, Index>> wanted;
    for (Index j = 0; j < margins.size(); ++j) {
      if (margins[j] < 0 && !is_copied_[j])
        wanted.emplace_back(margins[j] / std::sqrt(whole_.columns->mean_squares[j] + 1e-300), j);
    }
    const Index known = size_of(path_.columns),
                in_use = (path_.thetas.array() != 0).colwise().count().maxCoeff(),
                count = std::min(size_of(wanted), std::max(tuning::kLeastEntering, in_use));
    if (count == 0) return;
    std::partial_sort(wanted.begin(), wanted.begin() + count, wanted.end());
    Indices added(count);
    for (Index at = 0; at < count; ++at) is_copied_[added[at] = wanted[at].second] = true;
    std::sort(added.begin(), added.end());
    path_.columns.insert(path_.columns.end(), added.begin(), added.end());
    path_.thetas.conservativeResizeLike(Table::Zero(known + count + 1, path_.thetas.cols()));
    path_.thetas.row(known).swap(path_.thetas.row(known + count));
    with_ones_ = path_.columns;
    with_ones_.push_back(whole_.width() - 1);
    if (whole_.gram) own_gram_ = std::make_shared<Table>((*whole_.gram)(with_ones_, with_ones_));
    own_columns_ = std::make_shared<Columns>(whole_.columns->selected(path_.columns));
    if (whole_.shape().is_sparse)
      return void(own_source_ = whole_.source.transformed({path_.columns, {}, {}}));
    copy_.conservativeResize(whole_.shape().rows, known + count);
    copy_.rightCols(count) = as_table(*whole_.source.transformed({added, {}, {}}).rows().matrix);
    own_source_ = whole_.source.with_matrix(std::make_shared<DenseMatrix>(view_of(copy_)));
  }

  Problem on_copy(Problem problem) const {
    Rows untallied = own_source_.rows();
    untallied.tally = nullptr;
    problem.source = Source(std::move(untallied));
    problem.columns = own_columns_;
    problem.penalty.ridge = problem.penalty.ridge(with_ones_).eval();
    problem.penalty.lasso = problem.penalty.lasso(with_ones_).eval();
    problem.gram = own_gram_;
    return problem;
  }

  // Of the loss, on all columns. The fitted values come from the copy.
  Table slopes_at(const Indices& steps) const {
    struct Sums {
      Table slopes;
      void merge(const Sums& other) { slopes += other.slopes; }
    };
    const Table thetas = path_.thetas(Eigen::indexing::all, steps);
    const Table fitted =
        multiply(*own_source_.rows().matrix, thetas).rowwise() + thetas.row(thetas.rows() - 1);
    const Index count = size_of(steps);
    const Arrangement arrangement(whole_.shape(), count);
    const Predictor plain{Loss::squared, Table::Zero(whole_.width(), 1), whole_.labels};
    Table slopes = sum_blocks(whole_.source.rows(), plain, {whole_.width() * count, count},
                              [&](BlockPass& pass) {
                                Sums part{arrangement.zeros()};
                                const Panel residuals(count, pass.block_rows);
                                pass.for_each([&](Selection own) {
                                  for (Index k = 0; k < count; ++k) {
                                    fill(residuals[k], own.count, 0);
                                    for (Index i = 0; i < own.count; ++i)
                                      residuals[k][i] =
                                          pass.lines.weights[i] *
                                          (fitted(own[i], k) - pass.lines.targets[0][i]);
                                  }
                                  pass.add_transposed_product(residuals, part.slopes);
                                });
                                return part;
                              })
                       .slopes;
    arrangement.restore(slopes);
    return slopes;
  }

  const ProblemAt& problem_at_;
  const Options& options_;
  const Problem whole_;
  Table copy_;  // of dense columns
  Source own_source_;
  std::shared_ptr<const Columns> own_columns_;
  std::shared_ptr<const Table> own_gram_;
  Indices with_ones_;  // the copy's rows of theta
  std::vector<bool> is_copied_;
  Path path_;  // in the problem's units until the end
};

}  // namespace

Table better_start(const Problem& problem, Table theta) {
  const Index last = problem.width() - 1;
  for (Index j = 0; j < last; ++j) {
    if (problem.columns->mean_squares[j] == 0 || (problem.penalty.is_positive && theta(j) < 0))
      theta(j) = 0;
  }
  if (!problem.penalty.has_intercept) theta(last) = 0;
  const Table zeros = Table::Zero(last + 1, 1);
  return problem.evaluate(theta, Order::value).value < problem.evaluate(zeros, Order::value).value
             ? theta
             : zeros;
}

// A problem has several numbers a column, so only one is held at a time: on wide sparse data the
// first writes to memory are a quarter of a fit.
Path follow_path(const ProblemAt& problem_at, Index steps, const Options& options, Table start) {
  const Index columns = start.rows() - 1;
  if (steps > 1 && columns > thresholds.screened_columns) {
    if (const Problem last = problem_at(steps - 1);
        last.source.is_local() && !last.penalty.is_smooth())
      return ScreenedPath(problem_at, steps, options).run();
  }
  Path path{{}, std::move(start), {}};
  path.thetas.conservativeResize(Eigen::NoChange, steps);
  Foresight foresight(steps);
  for (Index step = 0; step < steps; ++step) {
    Problem problem = problem_at(step);
    Table theta = foresight.start(problem, path.thetas, step);
    path.verdicts.push_back(solve(std::move(problem), options, theta));
    path.thetas.col(step) = theta;
  }
  path.thetas = to_user(problem_at(steps - 1), path.thetas).theta;
  path.columns.resize(columns);
  std::iota(path.columns.begin(), path.columns.end(), 0);
  return path;
}

}  // namespace vorofit
