"""Get more from a few costly runs, with their gradients or with cheap coarse runs."""

import matplotlib.pyplot as plt
import numpy as np

import kerode


def simulate(X, cells):
    """A flame's temperature and its gradient. A coarse mesh misplaces the front."""
    a, b = X.T
    front = np.tanh(8 * (a - 0.4 * np.sin(2.5 * b) + 2 / cells))
    steepness = 8 * (1 - front**2)
    gradient = np.column_stack([steepness, 0.3 - steepness * np.cos(2.5 * b)])
    return front + 0.3 * b, gradient


X, X_coarse = np.split(kerode.datasets.halton(125, 2), [25])
y, dy = simulate(X, cells=256)
y_coarse, _ = simulate(X_coarse, cells=32)

plain = kerode.KerODERegressor().fit(X, y)

# gradients[i, j] is the derivative of y[i] in X[i, j], or NaN where it is unknown.
with_gradients = kerode.KerODERegressor().fit(X, y, gradients=dy)

# Stack both kinds of run, and give each row's level. The highest level is predicted.
with_coarse = kerode.KerODERegressor().fit(
    np.vstack([X, X_coarse]),
    np.concatenate([y, y_coarse]),
    fidelity=[256] * len(X) + [32] * len(X_coarse),
)

models = {
    "25 fine runs": plain,
    "with their gradients": with_gradients,
    "with 100 coarse runs": with_coarse,
}
a, b = np.meshgrid(np.linspace(-1, 1, 80), np.linspace(-1, 1, 80))
X_new = np.column_stack([a.ravel(), b.ravel()])
exact, _ = simulate(X_new, cells=256)

figure, axes = plt.subplots(1, 3, figsize=(9, 3.1), sharey=True, layout="constrained")
errors = {}
for ax, (name, model) in zip(axes, models.items(), strict=True):
    error = abs(model.predict(X_new) - exact).reshape(a.shape)
    errors[name] = np.sqrt(np.mean(error**2))
    print(f"{name}: RMSE {errors[name]:.3f}")

    shades = ax.pcolormesh(a, b, error, vmin=0, vmax=0.5, cmap="Oranges")
    ax.plot(*X.T, "k.")
    ax.set(title=f"{name}\nRMSE {errors[name]:.3f}", xlabel="a")
axes[0].set_ylabel("b")
axes[2].plot(*X_coarse.T, "+", color="0.5", markersize=4)
figure.colorbar(shades, label="error", extend="max")
figure.savefig("gradients_and_coarse_runs.png")
