"""Predict the whole pressure profile of a nozzle, whose shock moves from run to run."""

import matplotlib.pyplot as plt
import numpy as np

import kerode

position = np.linspace(0, 1, 200)


def pressure(back_pressure):
    """A sketch of a nozzle: the gas expands, until a shock recompresses it."""
    supersonic = 0.1 + 0.43 * np.exp(-3 * position)
    subsonic = back_pressure - 0.15 * (1 - position) ** 2
    shock = 0.9 - 1.2 * (back_pressure - 0.5) - 2 * (back_pressure - 0.5) ** 2
    behind = (1 + np.tanh((position - shock) / 0.01)) / 2
    return supersonic + behind * (subsonic - supersonic)


# X has a row for each run, and the snapshots a column for each cell.
X = np.linspace(0.5, 0.85, 10)[:, None]
snapshots = np.array([pressure(*run) for run in X])
X_new = np.array([[0.56], [0.675], [0.79]])
exact = np.array([pressure(*run) for run in X_new])

# With the cells' coordinates, a warp can follow the shock. Without them, the model
# can only blend the snapshots, as POD does.
models = {
    "With coordinates": kerode.FieldRegressor(coordinates=position),
    "Without coordinates": kerode.FieldRegressor(),
}

figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
errors = {}
for ax, (name, model) in zip(axes, models.items(), strict=True):
    predicted = model.fit(X, snapshots).predict(X_new)
    errors[name] = np.sqrt(np.mean((predicted - exact) ** 2))
    print(f"{name}: {model.method_}, RMSE {errors[name]:.1e}")

    runs = ax.plot(position, snapshots.T, color="0.87", linewidth=1)
    fits = ax.plot(position, predicted.T, color="C1", linewidth=2)
    truths = ax.plot(position, exact.T, "k--", linewidth=1)
    ax.set(title=name, xlabel="position")
axes[0].set_ylabel("pressure")
lines, labels = [runs[0], fits[0], truths[0]], ["training runs", "predicted", "exact"]
figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
figure.savefig("moving_shock.png")
