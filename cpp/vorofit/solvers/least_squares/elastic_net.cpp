#include "vorofit/solvers/least_squares/elastic_net.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/problem/units.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

constexpr double kLeastValueShare = 1e-12;  // of the value without any column
constexpr double kLargestStrength = 1e300;

// In the units of the variables, with the targets as its last columns.
Digest::Columns unscaled(const Digest& digest, bool centres) {
  Digest::Columns columns = digest.columns(centres);
  const Vector& scales = digest.chosen().basis.scale;
  columns.table.leftCols(scales.size()) *= scales.cwiseInverse().asDiagonal();
  columns.means.head(scales.size()).array() /= scales.array();
  return columns;
}

Source source_of(const Table& table, Index targets) {
  View terms = view_of(table), values = terms;
  terms.columns -= values.columns = targets;
  values.data = &table(0, terms.columns);
  return Source(Rows{std::make_shared<DenseMatrix>(terms), values});
}

}  // namespace

ElasticNetFitter::ElasticNetFitter(const Source& source, const LeastSquaresObjective& objective)
    : objective_(objective), sums_(source.sum(TargetSums{})), source_(source) {
  survey(objective.standardizes && objective.deviations.size() == 0 ? column_deviations(source)
                                                                    : objective.deviations,
         objective.has_intercept);
}

ElasticNetFitter::ElasticNetFitter(const Digest& digest, const LeastSquaresObjective& objective)
    : objective_(objective),
      digest_(&digest),
      digested_(unscaled(digest, objective.has_intercept)),
      sums_(digest.target_sums()),
      source_(source_of(digested_.table, objective.targets)) {
  survey(objective.standardizes ? digest.deviations() : Vector(), false);
  Table gram = source_.sum(Gram{weights_alone(source_.shape().columns)}).grams;
  mirror_upper(columns_of(gram));
  gram_ = std::make_shared<Table>(std::move(gram));
}

void ElasticNetFitter::survey(const Vector& deviations, bool has_intercept) {
  require_weight(sums_.weight);
  if (!sums_.squares.allFinite()) throw NotFinite();
  const bool is_penalised =
      (objective_.ridge > 0 || objective_.lasso > 0) && !objective_.standardizes;
  columns_ = std::make_shared<Columns>(Columns::survey(
      source_, {0, has_intercept ? Centring::where_needed : Centring::none, is_penalised}));
  if (columns_->is_transformed()) source_ = source_.transformed(columns_->transform);
  units_ = penalty_units(*columns_,
                         deviations.head(std::min(deviations.size(), source_.shape().columns)));
  // Hashed text is mostly empty columns, and each step has work for every column.
  const Index count = source_.shape().columns;
  if (!source_.is_local() || !source_.shape().is_sparse ||
      2 * (columns_->mean_squares.array() > 0).count() > count)
    return;
  for (Index j = 0; j <= count; ++j) {
    if (j == 0 || columns_->mean_squares[j] > 0) kept_.push_back(j);
  }
  units_ = units_(kept_).eval();
  const Indices chosen(kept_.begin(), kept_.end() - 1);
  columns_ = std::make_shared<Columns>(columns_->selected(chosen));
  source_ = source_.transformed({chosen, {}, {}});
}

double ElasticNetFitter::null_squares(Index target) const {
  return sums_.squares[target] +
         (objective_.has_intercept ? 0 : sums_.weight * square(sums_.means[target]));
}

// The target is scaled to about 1, which is the size of the scores that the solvers expect.
double ElasticNetFitter::scale_of(Index target) const {
  const double squares = null_squares(target);
  return squares > 0 ? std::ldexp(1, -std::ilogb(squares / weight()) / 2) : 1;
}

Problem ElasticNetFitter::problem(Index target, Strength strength) const {
  const bool has_intercept = objective_.has_intercept && !digest_;
  const double mean = sums_.means[target], squares = null_squares(target), scale = scale_of(target),
               factor = objective_.is_per_weight ? sums_.weight : 1;
  Problem problem{source_,
                  Loss::squared,
                  1,
                  Penalty::in_units(units_, std::min(factor * strength.ridge, kLargestStrength),
                                    std::min(factor * scale * strength.lasso, kLargestStrength),
                                    has_intercept, objective_.is_positive),
                  columns_,
                  {-1, {}, target, has_intercept ? mean : 0, scale}};
  problem.least_value = kLeastValueShare * (squares > 0 ? squares * scale * scale / 2 : weight());
  problem.data_error = digest_ ? Root::kError : 0;
  problem.gram = gram_;
  return problem;
}

double ElasticNetFitter::largest_lasso() const {
  const Problem unit = problem(0, {0, 1});
  const Table slopes = unit.evaluate(Table::Zero(unit.width(), 1)).gradient;
  double largest = 0;
  for (Index j = 0; j + 1 < unit.width(); ++j)
    largest = std::max(largest, unit.penalty.pull(j, slopes(j)) / unit.penalty.lasso[j]);
  return largest;
}

void ElasticNetFitter::restore_intercepts(Index target, Path& path, double tolerance) const {
  const Basis& chosen = digest_->chosen();
  const Index last = size_of(path.columns);
  for (Index step = 0; step < path.thetas.cols(); ++step) {
    Precise intercept =
        exact_sum(chosen.target_centres[target], digested_.means[source_.shape().columns + target]);
    for (Index at = 0; at < last; ++at) {
      const Index j = path.columns[at];
      if (const double coefficient = path.thetas(at, step); coefficient != 0)
        intercept = intercept +
                    exact_sum(chosen.basis.shift[j], digested_.means[j]) * Precise{-coefficient, 0};
    }
    intercept = normalised(intercept);
    path.thetas(last, step) = intercept.high;
    Verdict& verdict = path.verdicts[step];
    verdict.gap += square(intercept.low) / 2 / verdict.value;
    verdict.is_met &= verdict.gap <= tolerance;
  }
}

Path ElasticNetFitter::path(Index target, const std::vector<Strength>& strengths,
                            const LeastSquaresOptions& asked) const {
  const Options options{std::max(asked.tolerance, kLeastTolerance), asked.polishes,
                        asked.most_iterations};
  const auto problem_at = [&](Index step) { return problem(target, strengths[step]); };
  Table start = Table::Zero(source_.shape().columns + 1, 1);
  if (asked.start.size() > 0) {
    const Problem first = problem_at(0);
    const Vector given =
        kept_.empty() ? Vector(asked.start.col(target)) : asked.start.col(target)(kept_);
    start = better_start(first, from_user(first, given));
  }
  Path path = follow_path(problem_at, size_of(strengths), options, std::move(start));
  for (Index& j : path.columns) j = kept_.empty() ? j : kept_[j];
  for (Verdict& verdict : path.verdicts) verdict.value /= square(scale_of(target)) * sums_.weight;
  if (digest_ && objective_.has_intercept) restore_intercepts(target, path, options.tolerance);
  return path;
}

LeastSquaresFit fit_elastic_net(const Source& source, const LeastSquaresObjective& objective,
                                const LeastSquaresOptions& options, const Digest* digest) {
  const Index targets = objective.targets, columns = source.shape().columns;
  LeastSquaresFit fit{Table::Zero(columns + 1, targets), -1};
  std::vector<Verdict> verdicts(targets);
  const auto fit_one = [&](const ElasticNetFitter& fitter, const LeastSquaresOptions& own,
                           Index target) {
    const Path path = fitter.path(target, {{objective.ridge, objective.lasso}}, own);
    fit.coefficients.col(target) = path.whole_theta(0, columns);
    verdicts[target] = path.verdicts[0];
  };
  LeastSquaresOptions on_rows = options;
  if (objective.is_elastic_net() && (digest || Digest::pays(source, objective, 1, 1))) {
    std::optional<Digest> own;
    const ElasticNetFitter fitter(digest ? *digest : own.emplace(Digest::of(source, objective)),
                                  objective);
    parallel_for(targets, [&](Index target) { fit_one(fitter, options, target); });
    on_rows.start = fit.coefficients;
  }
  std::optional<ElasticNetFitter> fitter;
  fit.excesses.resize(targets);
  for (Index target = 0; target < targets; ++target) {
    const Verdict& verdict = verdicts[target];
    if (!verdict.is_met && verdict.iterations < options.most_iterations)
      fit_one(fitter ? *fitter : fitter.emplace(source, objective), on_rows, target);
    fit.gap = std::max(fit.gap, verdict.gap);
    fit.has_converged &= verdict.is_met;
    fit.method = verdict.method;
    fit.iterations.push_back(verdict.iterations);
    fit.excesses[target] = std::min(verdict.gap, 1.0) * verdict.value;
  }
  fit.basis_coefficients = fit.coefficients;
  return fit;
}

}  // namespace vorofit
