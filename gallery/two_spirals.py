"""Untangle two spirals with the logistic loss, until a straight line parts them."""

import matplotlib.pyplot as plt
import numpy as np

import kerode

rng = np.random.default_rng(0)


def spirals(n):
    labels, radius = np.resize([1.0, -1.0], n), np.sqrt(np.linspace(0.02, 1, n))
    arms = labels * radius * np.exp(2.5j * np.pi * radius)
    noise = 0.02 * rng.normal(size=(n, 2))
    return np.column_stack([arms.real, arms.imag]) + noise, labels


x, labels = spirals(120)
problem = kerode.ControlProblem(
    x,
    labels,
    kernel=kerode.Gaussian(rate=2.0),
    head=kerode.Polynomial(degree=1, ridge=0.1),  # The ridge asks for a wide margin.
    loss=kerode.losses.Logistic(),
    gamma=1e-4,
    n_layers=20,
)
result = kerode.solve(problem, "gauss-newton", max_iter=100)
model = result.model

# The prediction is the log-odds of the label +1.
x_new, labels_new = spirals(2000)
accuracy = np.mean(np.sign(model.predict(x_new)) == labels_new)
print(f"{accuracy:.1%} of new points are right; the warp folds: {result.folds}")

figure, axes = plt.subplots(1, 4, figsize=(11, 3), layout="constrained")
grid = np.stack(np.meshgrid(*[np.linspace(-1.2, 1.2, 150)] * 2), axis=-1)
signs = np.sign(model.predict(grid.reshape(-1, 2))).reshape(150, 150)
axes[0].contourf(*grid.transpose(2, 0, 1), signs, 1, cmap="coolwarm", alpha=0.25)
for ax, time in zip(axes, [0, 0.2, 0.4, 1], strict=True):
    ax.scatter(*model.warp(x, time).T, c=labels, cmap="coolwarm", s=12)
    ax.set(title=f"t = {time}", xticks=[], yticks=[])
    ax.set_aspect("equal", "datalim")
figure.savefig("two_spirals.png")
