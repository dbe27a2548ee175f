#include "vorofit/solvers/logistic.hpp"

#include <cmath>
#include <numeric>

#include "vorofit/objective/curvature.hpp"
#include "vorofit/objective/separation.hpp"
#include "vorofit/objective/survey.hpp"
#include "vorofit/solvers/proximal_newton.hpp"
#include "vorofit/solvers/quasi_newton.hpp"
#include "vorofit/solvers/row_span.hpp"

namespace vorofit {
namespace {

// The problem on well-behaved columns, and the way between its theta and the user's.
struct Prepared {
  Survey survey;
  Objective objective;

  Prepared(const Source& source, const LogisticProblem& problem, bool is_for_descent)
      : objective{source} {
    const Index columns = source.shape().columns,
                lines = problem.is_one_vs_rest ? 1 : problem.lines();
    Penalty penalty{Vector::Constant(columns + 1, problem.ridge),
                    Vector::Constant(columns + 1, problem.lasso), problem.has_intercept};
    const double per_intercept = problem.intercept_scaling > 0 ? 1 / problem.intercept_scaling : 0;
    penalty.squared[columns] *= per_intercept * per_intercept;
    penalty.absolute[columns] *= per_intercept;
    objective = {source, lines == 1 ? Loss::logistic : Loss::softmax, lines, std::move(penalty)};

    // Only a free intercept can absorb a shift.
    const Centring centring = !objective.penalty.has_free_intercept() ? Centring::none
                              : is_for_descent && !source.shape().is_sparse
                                  ? Centring::all
                                  : Centring::where_needed;
    const Index step = is_for_descent ? 1 : sample_step(objective);
    const bool is_penalised = problem.ridge > 0 || problem.lasso > 0;
    if (step > 1)
      survey = survey_columns(source.sampled(step), problem.classes, centring, is_penalised);
    // The solver has to know the size of every column, and a sample can miss a rare one.
    if (step == 1 || survey.mean_weight == 0 || (survey.mean_squares.array() == 0).any())
      survey = survey_columns(source, problem.classes, centring, is_penalised);
    if (survey.mean_weight == 0) throw std::invalid_argument("every row has zero weight");
    objective.mean_squares = survey.mean_squares;
    objective.usual_sizes = survey.usual_sizes;
    objective.mean_weight = survey.mean_weight;
    if (!is_transformed()) return;
    const Vector& scale = survey.transform.scale;
    objective.source = source.transformed(survey.transform);
    for (Vector* factors :
         {&objective.penalty.squared, &objective.penalty.squared, &objective.penalty.absolute}) {
      factors->head(columns).array() *= scale.array();
    }
  }

  bool is_transformed() const { return survey.transform.shift.size() > 0; }
  double total_weight() const {
    return survey.mean_weight * static_cast<double>(objective.source.shape().rows);
  }

  Table from_user(Table theta) const {
    if (!is_transformed()) return theta;
    auto coefficients = theta.topRows(theta.rows() - 1);
    theta.bottomRows(1) += survey.transform.shift.transpose().lazyProduct(coefficients);
    coefficients.array().colwise() /= survey.transform.scale.array();
    return theta;
  }

  Table to_user(Table theta) const {
    if (is_transformed()) {
      auto coefficients = theta.topRows(theta.rows() - 1);
      coefficients.array().colwise() *= survey.transform.scale.array();
      theta.bottomRows(1) -= survey.transform.shift.transpose().lazyProduct(coefficients);
    }
    if (theta.cols() > 1 && objective.penalty.has_free_intercept())
      theta.bottomRows(1).array() -= theta.bottomRows(1).mean();
    return theta;
  }

  // The best fit of the intercepts alone, with its value.
  Point null_model(Index positive_class) const {
    Vector shares = survey.class_shares;
    if (positive_class >= 0) shares = Vector{{1 - shares[positive_class], shares[positive_class]}};
    // A sample may have missed a class.
    const Vector logarithms =
        shares.array().max(0.1 / static_cast<double>(objective.source.shape().rows)).log();
    Point point{Table::Zero(objective.width(), objective.classes),
                total_weight() * std::log(static_cast<double>(shares.size()))};
    if (!objective.penalty.has_free_intercept()) return point;
    point.value = -total_weight() * shares.dot(logarithms);
    if (objective.classes == 1) {
      point.theta(objective.width() - 1) = logarithms[1] - logarithms[0];
    } else {
      point.theta.bottomRows(1) = (logarithms.array() - logarithms.mean()).transpose();
    }
    return point;
  }
};

// Replaces `point` by the user's start if that is better: one from other data can be far worse.
void try_warm_start(const Objective& objective, Table theta, Point& point) {
  for (Index j = 0; j + 1 < objective.width(); ++j) {
    if (objective.mean_squares[j] == 0) theta.row(j).setZero();
  }
  if (!objective.penalty.has_intercept) theta.bottomRows(1).setZero();
  if (!objective.penalty.absolute.any()) remove_common_shift(theta);
  Point warm = objective.evaluate(std::move(theta), objective.usual_sum());
  if (warm.value < point.value) point = std::move(warm);
}

Summary minimise(const Objective& objective, const Options& options, Point& point) {
  if (objective.penalty.absolute.any()) return minimise_proximal_newton(objective, options, point);
  const double span_passes = row_span_passes(objective);
  if (!std::isfinite(span_passes)) return minimise_quasi_newton(objective, options, point);
  // Most problems take some sixty passes as they are, or four iterations.
  if (span_passes > 60) {
    Options brief = options;
    brief.most_iterations = std::min(options.most_iterations, static_cast<Index>(span_passes / 15));
    const Summary summary = minimise_quasi_newton(objective, brief, point);
    if (summary.stop != Stop::iteration_limit) return summary;
  }
  const Summary in_span = minimise_in_row_span(objective, options, point.theta);
  point = {std::move(point.theta)};
  Summary summary = minimise_quasi_newton(objective, options, point);
  summary.iterations = std::max(summary.iterations, in_span.iterations);
  summary.method = in_span.method;
  return summary;
}

// Runs to within options.gap of `minimum`, the known least value.
DescentSummary descend_to(Objective objective, double weight, double minimum, double gap,
                          DescentOptions descent, Table& theta) {
  objective.factor = 1 / weight;
  objective.penalty.squared /= weight;
  objective.penalty.absolute /= weight;
  Vector squares = objective.penalty.squared;
  squares.head(objective.width() - 1) += objective.mean_squares;
  squares.tail(1) = (squares.tail(1).array() + 1) * objective.penalty.has_intercept;
  descent.target_cost = (1 + std::max(gap, kMachineGap)) * minimum / weight;
  return descend(objective, (squares.array() > 0).select(squares.cwiseInverse(), 0), descent,
                 theta);
}

}  // namespace

LogisticFit fit_logistic(const Source& source, const LogisticProblem& problem,
                         const Options& options, const Table& start,
                         const std::optional<DescentOptions>& descent) {
  const Prepared prepared(source, problem, descent.has_value());
  const Index lines = prepared.objective.classes, fits = problem.lines() / lines;
  const bool is_unpenalised = problem.ridge == 0 && problem.lasso == 0;
  LogisticFit fit{Table::Zero(source.shape().columns + 1, problem.lines()),
                  std::vector<Summary>(fits), std::vector<DescentSummary>(descent ? fits : 0)};

  const auto fit_one = [&](Index number) {
    Objective objective = prepared.objective;
    objective.positive_class = fits > 1 ? number : -1;
    auto result = fit.theta.middleCols(number, lines);
    Options own{options.gap,
                descent ? 100 : options.most_iterations,
                is_unpenalised || prepared.survey.has_outliers,
                {}};
    if (options.observe && !descent) {
      own.observe = [&](Index iteration, double gap, const Table& theta) {
        result = prepared.to_user(theta);
        return options.observe(iteration, gap, fit.theta);
      };
    }
    Point point = prepared.null_model(objective.positive_class);
    if (start.size() > 0)
      try_warm_start(objective, prepared.from_user(start.middleCols(number, lines)), point);
    Table theta = descent ? point.theta : Table();
    Summary& summary = fit.summaries[number] = minimise(objective, own, point);
    if (is_unpenalised && summary.stop == Stop::converged && !prepared.survey.has_outliers &&
        has_saturated_direction(objective, point, summary.was_near_singular)) {
      summary.stop = Stop::separated;
    }
    if (descent) {
      // Descent cannot tell how far it still has to go, so it is measured against the minimum.
      const DescentSummary& run = fit.descents[number] =
          descend_to(objective, prepared.total_weight(), point.value, options.gap, *descent, theta);
      const double gap = (run.costs.empty() ? run.start_cost : run.costs.back()) *
                             prepared.total_weight() / point.value -
                         1;
      const bool fell_short =
          summary.stop != Stop::separated && !(gap <= 2 * std::max(options.gap, kMachineGap));
      summary = {fell_short ? Stop::iteration_limit : summary.stop, gap,
                 static_cast<double>(run.costs.size()), "gd"};
    }
    result = prepared.to_user(descent ? theta : point.theta);
  };
  // Classes side by side while the data stays in cache; a larger pass uses all threads itself.
  if (prepared.objective.pass_cycles() < 1e6 && !options.observe && !(descent && descent->report)) {
    parallel_for(fits, fit_one);
  } else {
    for (Index number = 0; number < fits; ++number) fit_one(number);
  }
  return fit;
}

LogisticInformation logistic_information(const Source& source, const LogisticProblem& problem,
                                         Index positive_class, const Table& theta) {
  const Prepared prepared(source, problem, true);
  Objective objective = prepared.objective;
  objective.positive_class = positive_class;
  const Table own = positive_class < 0 ? theta : theta.middleCols(positive_class, 1);
  Point point = objective.evaluate(prepared.from_user(own), objective.full_gram());
  if (!std::isfinite(point.value)) throw NotFinite();
  Indices entries(own.size());
  std::iota(entries.begin(), entries.end(), 0);
  return {prepared.survey.transform, point.value, point.gradient,
          Hessian(objective, std::move(point.grams[0])).restricted(entries)};
}

}  // namespace vorofit
