"""Carry a circle onto a star, with the Identity head and a kernel written in Python."""

import matplotlib.pyplot as plt
import numpy as np

import kerode


def outlines(n):
    angles = np.linspace(0, 2 * np.pi, n)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return circle, (0.9 + 0.35 * np.sin(5 * angles))[:, None] * circle + [0.3, 0]


circle, star = outlines(51)
problem = kerode.ControlProblem(
    circle,
    star,
    kernel=kerode.kernels.Radial(lambda s: 1 / (1 + 3 * s)),
    head=kerode.Identity(),
    gamma=1e-5,
    n_layers=10,
)
result = kerode.solve(problem, "gauss-newton")

# The warp moves all of space, so it also carries the points that it never saw.
dense_circle, dense_star = outlines(1000)
miss = np.abs(result.model.warp(dense_circle) - dense_star).max()
print(f"largest miss {miss:.1e}; least determinant {result.least_determinant:.2f}")

figure, axes = plt.subplots(1, 3, figsize=(10, 3.7), layout="constrained")
lines = np.stack(
    np.meshgrid(np.linspace(-1.5, 1.5, 121), np.linspace(-1.5, 1.5, 21)), -1
)
for ax, time in zip(axes, [0, 0.5, 1], strict=True):
    for line in [*lines, *lines[..., ::-1]]:
        ax.plot(*result.model.warp(line, time).T, color="0.75", linewidth=0.6)
    ax.plot(*dense_star.T, "k--", linewidth=1)
    ax.plot(*result.model.warp(dense_circle, time).T)
    ax.set(title=f"t = {time}", aspect="equal", xlim=(-1.6, 1.9), ylim=(-1.7, 1.7))
    ax.set_axis_off()
figure.savefig("circle_to_star.png")
