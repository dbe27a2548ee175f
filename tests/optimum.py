"""The optimum of a logistic objective, by Newton's method in extended precision, without vorofit.

It starts from the model under test. Scores are summed without rounding, and each class's columns
are orthonormalised under their curvature, so that no nearly dependent direction is hidden.
"""

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import LinearOperator, cg

WIDE = np.longdouble
MOST_FACTORED = 1500  # unknowns; beyond that, conjugate gradients
SETTLED = 1e-17  # share of the value that Newton's step still promises


def _exact_product(X, theta):
    """Halves of 27 bits multiply exactly in 64, and the sum is compensated."""

    def halves(values):
        spread = values * 134217729.0
        high = spread - (spread - values)
        return high.astype(WIDE), (values - high).astype(WIDE)

    total = lost = np.zeros((len(X), theta.shape[1]), WIDE)
    for column, row in zip(X.T, theta, strict=True):
        for term in (np.outer(left, right) for left in halves(column) for right in halves(row)):
            added = total + term
            part = added - total
            total, lost = added, lost + ((total - (added - part)) + (term - part))
    if theta.shape[1] > 1:  # softmax ignores a common shift, which can be far above the scores
        return (total - total[:, :1]) + (lost - lost[:, :1])
    return total + lost


def _orthonormaliser(columns):
    """T such that columns @ T is orthonormal, less those that are dependent within float64."""
    done, T = columns[:, :0], np.zeros((columns.shape[1], 0), WIDE)
    for column, mix in zip(columns.T, np.eye(columns.shape[1], dtype=WIDE), strict=True):
        norm = np.sqrt(column @ column)
        for _ in range(2):
            overlaps = column @ done
            column, mix = column - done @ overlaps, mix - T @ overlaps
        if (left := np.sqrt(column @ column)) > 1e-15 * norm:
            done, T = np.column_stack([done, column / left]), np.column_stack([T, mix / left])
    return T


class Objective:
    """sum(weight * loss) + penalty / C. Of many columns, only the first `hard` may be ill-behaved.

    theta has a row for the intercept, and then one a column.
    """

    def __init__(self, X, y, C=1.0, l1_ratio=0.0, weights=None, intercept="free", hard=None):
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        X = (sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X))[weights > 0].astype(
            float
        )
        hard = (X.shape[1] if X.shape[1] <= 40 else 0) if hard is None else hard
        first = X[:, :hard].toarray() if sparse.issparse(X) else X[:, :hard]
        self.hard = np.column_stack([np.full(len(first), float(intercept != "none")), first])
        self.easy, self.split = X[:, hard:], hard + 1
        self.weights = weights[weights > 0]
        self.codes = np.unique(np.asarray(y)[weights > 0], return_inverse=True)[1]
        self.is_right = np.eye(self.codes.max() + 1, dtype=bool)[self.codes]
        is_penalised = np.append(intercept == "penalised", np.ones(X.shape[1]))[:, None]
        self.ridge, self.lasso = (1 - l1_ratio) / C * is_penalised, l1_ratio / C * is_penalised

    def scores(self, theta):
        easy = theta[self.split :]
        # Even easy columns can add up to a constant, and then cancel against an offset.
        is_large = np.abs(easy).max(axis=1) > 1e3
        large = self.easy[:, np.flatnonzero(is_large)]
        columns = np.hstack([self.hard, large.toarray() if sparse.issparse(large) else large])
        exact = _exact_product(columns, np.vstack([theta[: self.split], easy[is_large]]))
        return exact + self.easy @ np.where(is_large[:, None], 0, easy)

    def moves(self, change):
        hard = change[: self.split]
        if np.abs(self.hard).max(axis=0) @ np.abs(hard).max(axis=1) < 10:
            return self.hard @ hard + self.easy @ change[self.split :].astype(float)
        return self.scores(change.astype(float)) + self.scores(
            (change - change.astype(float)).astype(float)
        )

    def value(self, theta, scores):
        """With the probabilities and the weighted residuals."""
        lines = scores.shape[1]
        scores = np.column_stack([0 * scores, scores]) if lines == 1 else scores
        behind = scores - scores.max(axis=1, keepdims=True)
        shares = np.exp(behind)
        # Apart from the winner's 1, so that tiny losses keep their digits.
        rest = np.where(np.arange(shares.shape[1]) == behind.argmax(1)[:, None], 0, shares).sum(1)
        p = shares / (1 + rest)[:, None]
        wrong = np.where(self.is_right, 0, p)
        residuals = self.weights[:, None] * (wrong - self.is_right * wrong.sum(1, keepdims=True))
        value = self.weights @ (np.log1p(rest) - behind[self.is_right])
        value += np.sum(self.ridge * theta * theta / 2 + self.lasso * np.abs(theta))
        return value, p, residuals[:, -lines:]

    def value_of(self, model):
        theta = theta_of(model)
        return self.value(theta.astype(WIDE), self.scores(theta))[0]

    def _newton_step(self, p, slopes, free):
        lines, split = free.shape[1], self.split
        p = p.astype(float)
        others = p @ (1 - np.eye(p.shape[1]))
        curvatures, p = (self.weights[:, None] * p * others)[:, -lines:], p[:, -lines:]
        blocks, mixes, ridges, pulls = [], [], [], []
        for k in range(lines):
            hard, easy = np.flatnonzero(free[:split, k]), np.flatnonzero(free[split:, k])
            columns, roots = self.hard[:, hard].astype(WIDE), np.diag(np.sqrt(self.ridge[hard, 0]))
            T = _orthonormaliser(np.vstack([np.sqrt(curvatures[:, [k]]) * columns, roots]))
            join = sparse.hstack if sparse.issparse(self.easy) else np.hstack
            blocks.append(join([(columns @ T).astype(float), self.easy[:, easy]]))
            of_hard = ((roots @ T).T @ (roots @ T)).astype(float)
            ridges.append(
                sparse.block_diag([of_hard, sparse.diags_array(self.ridge[split + easy, 0])])
            )
            pulls.append(np.append(slopes[hard, k] @ T, slopes[split + easy, k]).astype(float))
            mixes.append((hard, split + easy, T))
        cuts, ridge = np.cumsum(list(map(len, pulls)))[:-1], sparse.block_diag(ridges).tocsr()
        pull = np.concatenate(pulls)
        diagonal = ridge.diagonal() + np.concatenate(
            [(Z * Z).T @ curvatures[:, k] for k, Z in enumerate(blocks)]
        )
        units = np.sqrt(diagonal) + 1e-150

        def between(k, other):
            weights = curvatures[:, k] if k == other else -self.weights * p[:, k] * p[:, other]
            block = blocks[k].T @ (blocks[other] * weights[:, None])
            return block.toarray() if sparse.issparse(block) else block

        def product(vector):
            z = np.column_stack(
                [Z @ part for Z, part in zip(blocks, np.split(vector / units, cuts), strict=True)]
            )
            moved = curvatures * z - self.weights[:, None] * p * ((p * z) @ (1 - np.eye(lines)))
            return (
                np.concatenate([Z.T @ moved[:, k] for k, Z in enumerate(blocks)])
                + ridge @ (vector / units)
            ) / units + 1e-12 * vector

        if len(pull) <= MOST_FACTORED:
            hessian = np.block(
                [[between(k, other) for other in range(lines)] for k in range(lines)]
            )
            scaled = (hessian + ridge) / units / units[:, None] + 1e-12 * np.eye(len(pull))
            solved = linalg.lu_solve(linalg.lu_factor(scaled), pull / units)
        else:
            solved = cg(
                LinearOperator((len(pull),) * 2, product, dtype=float),
                pull / units,
                rtol=1e-4,
                maxiter=1000,
            )[0]
        step = np.zeros(free.shape, WIDE)
        for k, part in enumerate(np.split(-solved / units, cuts)):
            hard, easy, T = mixes[k]
            step[hard, k], step[easy, k] = T @ part[: T.shape[1]], part[T.shape[1] :]
        return step

    def gradient(self, theta, residuals):
        of_loss = np.vstack([self.hard.T @ residuals, self.easy.T @ residuals.astype(float)])
        return of_loss + self.ridge * theta

    def newton_moves(self, theta):
        """What one step would add to the scores, without a lasso."""
        _, p, residuals = self.value(theta, self.scores(theta))
        free = np.ones(theta.shape, dtype=bool)
        moves = self.moves(self._newton_step(p, self.gradient(theta, residuals), free))
        return moves - (moves.shape[1] > 1) * moves.mean(axis=1, keepdims=True)

    def minimise(self, theta, steps=40):
        """The best theta found, its value, and whether Newton's method settled there."""
        scores, theta = self.scores(theta), theta.astype(WIDE)
        value, p, residuals = self.value(theta, scores)
        for _ in range(steps):
            gradient = self.gradient(theta, residuals)
            signs = np.where(theta != 0, np.sign(theta), -np.sign(gradient)) * (self.lasso > 0)
            slopes = gradient + self.lasso * signs
            free = (theta != 0) | (np.abs(gradient) >= self.lasso)
            while free.any():  # an entry may leave 0 only on the side that its slope wants
                step = self._newton_step(p, slopes, free)
                if not (is_blocked := (theta == 0) & (step * signs < 0)).any():
                    break
                free &= ~is_blocked
            if not free.any():
                return theta, value, True
            moves = self.moves(step)
            # An outlier's curvature hides the rest of its column until a long step saturates it.
            is_short = (
                np.abs(moves - (moves * p[:, -len(step.T) :]).sum(1)[:, None] * (len(step.T) > 1))[
                    p[:, -len(step.T) :] > 1e-300
                ].max(initial=0)
                < 0.5
            )
            if -np.sum(slopes * step) < SETTLED * value and is_short:
                return theta, value, True
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = np.where(step * signs < 0, -theta / step, np.inf)
            best = None
            for length in (min(ends.min(), 1), 16, *(0.25**power for power in range(14))):
                change = np.where(ends <= length, -theta, length * step)
                moved = scores + self.moves(change)
                trial = self.value(theta + change, moved)
                if trial[0] < (value if best is None else best[2][0]) or (
                    best is None and not is_short and trial[0] <= value
                ):
                    best = theta + change, moved, trial
                elif best is not None and length <= 1:
                    break
            if best is None:
                return theta, value, -np.sum(slopes * step) < 1e3 * SETTLED * value
            theta, scores, (value, p, residuals) = best
        return theta, value, False

    def gap(self, model, steps=40):
        """(f - f*) / f* of a model."""
        return float(self.value_of(model) / self.minimise(theta_of(model), steps)[1] - 1)

    def rounding_gap(self, theta, value):
        """What it costs to hold an optimum in float64: the mean over a few ways to round it."""
        rng, nearest = np.random.default_rng(0), theta.astype(float)
        rounded = [
            nearest + np.spacing(nearest) * rng.integers(-1, 2, theta.shape) for _ in range(4)
        ]
        return float(
            np.mean(
                [
                    self.value(each.astype(WIDE), self.scores(each))[0] / value - 1
                    for each in rounded
                ]
            )
        )

    def _evened_rows(self, kept):
        """Neither a row's scale nor the basis matters to separation, so both are evened out."""
        easy = self.easy.toarray() if sparse.issparse(self.easy) else self.easy
        X = np.column_stack([self.hard, easy])[kept].astype(WIDE)
        for _ in range(4):
            X = X / (np.abs(X).max(axis=1, keepdims=True) + 1e-300)
            X = X @ _orthonormaliser(X)
        return (X / (np.abs(X).max(axis=1, keepdims=True) + 1e-300)).astype(float)

    def _margins(self, kept=slice(None)):
        """Of each row against each other class, as functions of theta less its first class."""
        rows, others = np.nonzero(~self.is_right[kept])
        contrasts = self.is_right[kept][rows] - np.eye(self.is_right.shape[1])[others]
        return (contrasts[:, 1:, None] * self._evened_rows(kept)[rows, None, :]).reshape(
            len(rows), -1
        )

    def has_flat_direction(self, theta):
        """Whether some direction moves only margins whose losses are too small for float64."""
        value, p, _ = self.value(theta, self.scores(theta))
        margins, masses = self._margins(), (self.weights[:, None] * p)[~self.is_right]
        return np.linalg.matrix_rank(margins[masses > 1e-12 * value], rtol=1e-9) < margins.shape[1]

    def is_separated(self):
        """By linear programming: whether some direction raises a margin and lowers none."""

        def separates(margins):
            found = optimize.linprog(
                -margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)
            )
            return found.status == 0 and -found.fun > 1e-4

        # Beside an outlier the other rows are under the program's tolerance: ask them alone.
        usual = np.quantile(np.abs(self.hard), 0.9, axis=0)
        is_usual = ((np.abs(self.hard) <= 1e5 * usual) | (usual == 0)).all(axis=1)
        return separates(self._margins()) and separates(self._margins(is_usual))


def theta_of(model):
    return np.vstack([model.intercept_, model.coef_.T]).astype(float)


def logistic_gap(model, X, y, **objective):
    return Objective(X, y, **objective).gap(model)
