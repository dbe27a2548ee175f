#include "vorofit/solvers/logistic.hpp"

#include <cmath>

#include "vorofit/problem/units.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/dual/choice.hpp"
#include "vorofit/solvers/firth.hpp"
#include "vorofit/solvers/quasi_newton.hpp"

namespace vorofit {

namespace {

constexpr double kVanishingScore = -750;  // its exponential is 0 in float64
constexpr double kNegligibleScore = -40;
constexpr double kReferenceShare = 1e-3;  // of descent's tolerance, for the minimum that it aims at
constexpr double kDescentShare = 0.99;

Vector class_shares(const Problem& problem) {
  const Vector& all = problem.columns->class_shares;
  if (const Index k = problem.labels.positive; k >= 0)
    return Vector{{all.head(k).sum() + all.tail(all.size() - k - 1).sum(), all[k]}};
  return all;
}

// The best fit of the intercepts alone, with its value.
Point null_model(const Problem& problem, const Vector& shares) {
  Point point{Table::Zero(problem.width(), problem.lines),
              problem.total_weight() * std::log(static_cast<double>(shares.size()))};
  if (!problem.penalty.has_free_intercept()) return point;
  const Vector logarithms = shares.array().log();
  point.value = -problem.total_weight() * shares.dot(logarithms);
  if (problem.lines == 1) {
    point.theta(problem.width() - 1) = logarithms[1] - logarithms[0];
  } else {
    point.theta.bottomRows(1) = (logarithms.array() - logarithms.mean()).transpose();
  }
  return point;
}

// Replaces `point` by the user's start if that is better: one from other data can be far worse.
void try_warm_start(const Problem& problem, Table theta, Point& point) {
  for (Index j = 0; j + 1 < problem.width(); ++j) {
    if (problem.columns->mean_squares[j] == 0) theta.row(j).setZero();
  }
  if (!problem.penalty.has_intercept) theta.bottomRows(1).setZero();
  if (problem.penalty.is_smooth()) remove_common_shift(theta);
  Point warm = problem.evaluate(std::move(theta), problem.penalty.is_smooth()
                                                      ? Schedule(problem).first_order(false)
                                                      : Order::gradient);
  if (warm.value < point.value) point = std::move(warm);
}

// Those that add most to a score in the user's units, if that is far more than a score.
Indices most_cancelling(const Problem& problem, const Table& theta) {
  constexpr double kLeastTerm = 1e6, kLeastShare = 1e-2;
  const Columns& columns = *problem.columns;
  Vector sizes = columns.mean_squares.head(problem.shape().columns).cwiseSqrt();
  if (columns.is_transformed())
    sizes += columns.transform.shift.cwiseProduct(columns.transform.scale).cwiseAbs();
  const Vector terms = sizes.cwiseProduct(largest_in_rows(theta).head(sizes.size()));
  const double least = std::max(kLeastTerm, kLeastShare * terms.maxCoeff());
  Indices found;
  for (Index j = 0; j < terms.size(); ++j) {
    if (terms[j] >= least) found.push_back(j);
  }
  return found;
}

// Descent cannot tell how far it still has to go, so it is measured against the minimum.
DescentReport descend_to(Problem problem, double target, DescentOptions descent, Table& theta) {
  const double weight = problem.total_weight();
  problem.factor = 1 / weight;
  problem.penalty.ridge /= weight;
  problem.penalty.lasso /= weight;
  Vector squares = problem.penalty.ridge + problem.columns->mean_squares;
  squares.tail(1) *= problem.penalty.has_intercept;
  descent.target_cost = target / weight;
  return descend(problem, (squares.array() > 0).select(squares.cwiseInverse(), 0), descent, theta);
}

// From `point` to the answer, both in the problem's units.
Report solve(const Problem& problem, Options options, const std::optional<DescentOptions>& descent,
             Point& point, std::shared_ptr<DualState>& dual) {
  options.tolerance = std::max(options.tolerance, kLeastTolerance);
  Table theta = descent ? point.theta : Table();
  const Options of_reference{
      std::clamp(kReferenceShare * options.tolerance, kLeastTolerance / 2, 1e-8)};
  const Outcome outcome = minimise(problem, descent ? of_reference : options, point, dual);
  Report report{outcome.stop, outcome.certificate.gap, outcome.whole_iterations(options),
                outcome.method};
  if (outcome.stop == Stop::separated) report.gap = kInfinity;
  if (outcome.stop == Stop::rounding) report.cancelling = most_cancelling(problem, point.theta);
  if (!descent) return report;

  if (point.gradient.size() == 0) point = problem.evaluate(std::move(point.theta));
  const double room = outcome.certificate.gap < options.tolerance
                          ? options.tolerance - outcome.certificate.gap
                          : options.tolerance;
  report.descent = descend_to(
      problem, (1 + kDescentShare * room - kLeastTolerance / 4) * point.value, *descent, theta);
  const Certificate certificate =
      certify_against(problem, theta, point, outcome.certificate, options.tolerance);
  report.iterations = size_of(report.descent->costs);
  if (report.stop != Stop::separated) {
    report.gap = certificate.gap;
    report.stop = certificate.is_met                        ? Stop::converged
                  : report.iterations < descent->most_steps ? Stop::rounding
                                                            : Stop::iteration_limit;
  }
  report.method = "gd";
  point.theta = std::move(theta);
  return report;
}

// A free intercept would send a class of no weight to minus infinity, so such classes are left out
// of the fit. They get no coefficients, and an intercept too low to change the objective.
class PresentClasses {
 public:
  explicit PresentClasses(const Problem& whole) : problem(whole), whole_(whole) {
    const Vector all = class_shares(whole);
    for (Index k = all.size(); k-- > 0;) {
      const bool is_absent = all[k] == 0 && whole.penalty.has_free_intercept();
      is_absent ? problem.labels.absent.push_back(k) : void(kept_.insert(kept_.begin(), k));
    }
    shares = all(kept_);
    if (whole.lines == 1 || problem.labels.absent.empty()) return;
    problem.lines = size_of(kept_);
    const auto columns = std::make_shared<Columns>(*whole.columns);
    columns->class_shares = shares;
    problem.columns = columns;
  }

  // With one class there is nothing to fit.
  Table constant_answer() const {
    Table theta = Table::Zero(whole_.width(), whole_.lines);
    theta.bottomRows(1).setConstant(kVanishingScore);
    theta(whole_.width() - 1, whole_.lines > 1 ? kept_[0] : 0) = whole_.lines > 1 ? 0
                                                                 : kept_[0] == 1  ? -kVanishingScore
                                                                                  : kVanishingScore;
    return theta;
  }

  Table own_lines(const Table& theta) const {
    return problem.lines < whole_.lines ? theta(Eigen::indexing::all, kept_) : theta;
  }

  Table to_user(const Table& theta) const {
    Table user = vorofit::to_user(problem, theta).theta;
    if (problem.lines == whole_.lines) return user;
    Table all = Table::Zero(whole_.width(), whole_.lines);
    all(Eigen::indexing::all, kept_) = user;
    const auto value_with = [&](double score) {
      all(all.rows() - 1, problem.labels.absent).setConstant(score);
      return whole_.evaluate(from_user(whole_, all), Order::value).value;
    };
    const double least = value_with(kVanishingScore * (1 + whole_.columns->in_scores(theta)));
    for (double score = kNegligibleScore; value_with(score) > (1 + 4 * kEpsilon) * least;)
      score *= 2;
    return all;
  }

  Problem problem;
  Vector shares;

 private:
  const Problem whole_;
  Indices kept_;
};

}  // namespace

LogisticFitter::LogisticFitter(const Source& source, const LogisticObjective& objective,
                               bool is_for_descent)
    : source_(source) {
  const bool is_penalised = objective.ridge > 0 || objective.lasso > 0;
  // Only a free intercept can absorb a shift.
  const Centring centring =
      !objective.has_intercept || (is_penalised && objective.intercept_scaling > 0) ? Centring::none
      : is_for_descent && !source.shape().is_sparse ? Centring::all
                                                    : Centring::where_needed;
  if (objective.standardizes && is_penalised) deviations_ = column_deviations(source);
  // Standardised, a tiny column matters as much as any.
  SurveyPlan plan{objective.classes, centring, is_penalised && !objective.standardizes};
  const Index step =
      is_for_descent ? 1 : sample_step(source, objective.is_one_vs_rest ? 1 : objective.lines());
  Columns columns;
  if (step > 1) columns = Columns::survey(source.sampled(step), plan);
  // The size of every column and class has to be known, and a sample can miss a rare one.
  if (step == 1 || columns.mean_weight == 0 || !columns.mean_squares.all() ||
      !columns.class_shares.all()) {
    // Maxima can save the certificate a pass, but only with a Hessian.
    plan.with_maxima =
        source.shape().columns < std::min(thresholds.exact_entries, source.shape().rows);
    columns = Columns::survey(source, plan);
  }
  if (columns.mean_weight == 0) throw NoWeight();
  if (columns.is_transformed()) source_ = source.transformed(columns.transform);
  // Each pass would convert such a table block by block.
  const Shape& shape = source.shape();
  if (source.dense_matrix() && shape.rows * shape.columns <= tuning::kMostCopiedNumbers &&
      !DenseMatrix::keeps_rows(shape.columns, objective.lines())) {
    copy_ = as_table(*source_.rows().matrix);
    source_ = source_.with_matrix(std::make_shared<DenseMatrix>(view_of(copy_)));
    if (columns.maxima.size() == 0) {
      columns.maxima.setOnes(shape.columns + 1);
      columns.maxima.head(shape.columns) = copy_.cwiseAbs().colwise().maxCoeff();
    }
  }
  columns_ = std::make_shared<Columns>(std::move(columns));
}

Problem LogisticFitter::problem(const LogisticObjective& objective, Index positive_class) const {
  const Index lines = positive_class >= 0 ? 1 : objective.lines();
  Vector units = penalty_units(*columns_, deviations_);
  if (objective.intercept_scaling > 0) units.tail(1).setConstant(1 / objective.intercept_scaling);
  return {
      source_,  lines == 1 ? Loss::logistic : Loss::softmax,
      lines,    Penalty::in_units(units, objective.ridge, objective.lasso, objective.has_intercept),
      columns_, {positive_class}};
}

LogisticFit LogisticFitter::fit(const LogisticObjective& objective, const Options& options,
                                const Table& start, const std::optional<DescentOptions>& descent) {
  const Index fits = objective.is_one_vs_rest ? objective.lines() : 1,
              lines = objective.lines() / fits;
  LogisticFit fit{Table::Zero(source_.shape().columns + 1, objective.lines()),
                  std::vector<Report>(fits)};
  const auto fit_one = [&](Index number) {
    const PresentClasses present(problem(objective, fits > 1 ? number : -1));
    auto result = fit.theta.middleCols(number, lines);
    if (present.shares.size() == 1) return void(result = present.constant_answer());
    Options own{options.tolerance, options.polishes, options.most_iterations};
    if (options.observe) {
      own.observe = [&](Index iteration, double gap, const Table& theta) {
        result = present.to_user(theta);
        return options.observe(iteration, gap, fit.theta);
      };
    }
    Point point = null_model(present.problem, present.shares);
    if (objective.is_firth) {
      const Outcome outcome = minimise_firth(present.problem, own, point.theta);
      fit.reports[number] = {outcome.stop, kInfinity, outcome.whole_iterations(own),
                             outcome.method};
      return void(result = present.to_user(point.theta));
    }
    std::shared_ptr<DualState> dual;
    if (fits == 1 && start.size() > 0 && suits_dual_ascent(present.problem)) dual = dual_;
    if (fits == 1) dual_.reset();
    if (start.size() > 0 && !dual)
      try_warm_start(present.problem,
                     from_user(present.problem, present.own_lines(start.middleCols(number, lines))),
                     point);
    fit.reports[number] = solve(present.problem, std::move(own), descent, point, dual);
    if (fits == 1) dual_ = std::move(dual);
    result = present.to_user(point.theta);
  };
  // Classes side by side while the data stays in cache; a larger pass uses all threads itself.
  const Shape& shape = source_.shape();
  const bool is_in_cache =
      static_cast<double>(shape.rows) * shape.product_cycles_per_row(1) + source_.latency_cycles() <
      tuning::kSideBySideCycles;
  if (is_in_cache && !options.observe && !(descent && descent->report)) {
    parallel_for(fits, fit_one);
  } else {
    for (Index number = 0; number < fits; ++number) fit_one(number);
  }
  return fit;
}

}  // namespace vorofit
