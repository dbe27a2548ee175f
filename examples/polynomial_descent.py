"""Study 1: fit a parabola by gradient descent.

Usage: python examples/polynomial_descent.py [folder for the figures]
"""

import sys
from pathlib import Path

import numpy as np

import vorofit as vf

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
folder.mkdir(parents=True, exist_ok=True)

x, y = vf.datasets.make_polynomial(random_state=0)
X = np.hstack([x**2, x, np.ones_like(x)])
start = np.random.default_rng(0).standard_normal(3)

theta, J_history, path = vf.gradient_descent(
    X, y, start, alpha=0.01, n_iterations=1000, return_path=True
)
optimum = np.linalg.lstsq(X, y)[0]

print(f"{'':18}{'a':>10}{'b':>10}{'c':>10}{'cost':>12}")
for name, values in [("start", start), ("after 1000 steps", theta), ("least squares", optimum)]:
    a, b, c = values
    print(f"{name:18}{a:10.4f}{b:10.4f}{c:10.4f}{vf.J(X, y, values):12.4f}")

vf.plot.fit(x, y, theta).figure.savefig(folder / "polynomial_fit.png", dpi=150)
vf.plot.cost_history(J_history).figure.savefig(folder / "polynomial_cost.png", dpi=150)
vf.plot.cost_surface(X, y, path).figure.savefig(folder / "polynomial_path.png", dpi=150)
print(f"The figures are in {folder.resolve()}")
