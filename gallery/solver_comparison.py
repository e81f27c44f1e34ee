"""Run several training algorithms on one problem, and compare their histories."""

import matplotlib.pyplot as plt

import kerode
from kerode import datasets, plots

x = datasets.halton(20, 1)
y = datasets.arctan(x)
setup = {"kernel": kerode.Gaussian(rate=5.0), "head": kerode.Polynomial(degree=1)}

# These train all ten layers at once. They share one objective, and so one minimum.
fixed = kerode.ControlProblem(x, y, **setup, gamma=1e-4, n_layers=10)
at_fixed_depth = {
    name: kerode.solve(fixed, name, max_iter=100)
    for name in ["gd", "tp", "gauss-newton", "newton"]
}

# These add a layer at each iteration. With no penalty, the objective can fall to zero.
growing = kerode.Problem(x, y, **setup)
layer_by_layer = {
    name: kerode.solve(growing, name, max_iter=100)
    for name in ["rgd", "momentum", "bregman", "rdn"]
}

# A low objective is not yet a good model, so also look at new points.
x_new = datasets.midpoint_grid(500, 1)
for name, result in (at_fixed_depth | layer_by_layer).items():
    error = abs(result.model.predict(x_new) - datasets.arctan(x_new)).mean()
    print(f"{name:13} objective {result.objective:.2e}, mean error {error:.1e}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
plots.history(at_fixed_depth, ax=left).set_title("At a fixed depth")
plots.history(layer_by_layer, ax=right).set_title("Layer by layer")
figure.savefig("solver_comparison.png")
