#include "vorofit/reductions/left_out.hpp"

#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

LeftOut::Result LeftOut::over(const Rows& given) const {
  const Index groups = least_freedoms.size();
  Rows rows = given;
  rows.matrix = given.matrix->transformed(basis);
  const Index targets = rows.targets.columns, fitted = thetas.cols(), each = fitted / groups;
  Index lines = fitted, recurrences = 0;
  for (const Pencil& pencil : pencils)
    lines += pencil.basis.cols(), recurrences += pencil.multipliers.size();
  // One product gives the fitted values, and then F'x for each pencil.
  Table all(thetas.rows(), lines);
  all.leftCols(fitted) = thetas;
  Index next = fitted;
  for (const Pencil& pencil : pencils) {
    all.middleCols(next, pencil.basis.cols()) = pencil.basis;
    next += pencil.basis.cols();
  }
  const Coefficients coefficients(rows.matrix->shape, all);
  const Predictor none{Loss::squared, Table::Zero(thetas.rows(), targets)};
  return sum_blocks(rows, none, {0, lines, static_cast<double>(recurrences)}, [&](BlockPass& pass) {
    const Index room = round_up(pass.block_rows, Pencil::kRun);
    const Panel products(lines, room), scratch(1, room), freedoms(groups, room);
    double* forms = scratch[0];
    for (Index line = 0; line < lines; ++line) fill(products[line], room, 0);
    Result part{Vector::Zero(fitted),
                {},
                0,
                std::vector<Indices>(groups),
                std::vector<std::vector<Vector>>(groups)};
    pass.for_each([&](Selection own) {
      pass.multiply(coefficients, products);
      for (Index group = 0; group < groups; ++group) fill(freedoms[group], room, 1);
      Index first = fitted, line = 0;
      for (const Pencil& pencil : pencils) {
        for (Index position = 0; position < pencil.count(); ++position, line += targets) {
          pencil.write_forms(position, products.slice(first, pencil.basis.cols()),
                             round_up(own.count, Pencil::kRun), forms);
          double* least_freedom = freedoms[line / each];
          for (Index at = 0; at < own.count; at += kLanes) {
            const Lanes freedom = 1 - load(pass.lines.weights + at) * load(forms + at);
            store(least_freedom + at, min(freedom, load(least_freedom + at)));
            for (Index k = 0; k < targets; ++k) {
              const Lanes residual =
                  load(products[line + k] + at) - load(pass.lines.targets[k] + at);
              store(products[line + k] + at, residual / freedom);
            }
          }
        }
        first += pencil.basis.cols();
      }
      for (Index group = 0; group < groups; ++group) {
        double* least_freedom = freedoms[group];  // which becomes the weights that are scored
        for (Index i = 0; i < own.count; ++i) {
          if (least_freedom[i] > least_freedoms[group]) continue;
          part.doubtful_rows[group].push_back(part.rows + i);
          part.doubtful_variables[group].push_back(
              basis.degree > 1 ? Vector(StoredRows(*given.matrix).table(own.slice(i, 1)).row(0))
                               : Vector());
        }
        for (Index at = 0; at < own.count; at += kLanes)
          store(least_freedom + at, load(least_freedom + at) > least_freedoms[group]
                                        ? load(pass.lines.weights + at)
                                        : Lanes{});
      }
      part.rows += own.count;
      for (line = 0; line < fitted; ++line) {
        const double* scored = freedoms[line / each];
        Lanes total{};
        for (Index at = 0; at < own.count; at += kLanes) {
          const Lanes weight = load(scored + at), residual = load(products[line] + at);
          total += weight > 0 ? weight * residual * residual : Lanes{};
        }
        part.squares[line] += sum(total);
      }
      if (!with_residuals) return;
      Table& residuals = part.residuals.emplace_back(own.count, fitted);
      for (line = 0; line < fitted; ++line)
        std::copy_n(products[line], own.count, &residuals(0, line));
    });
    return part;
  });
}

}  // namespace vorofit
