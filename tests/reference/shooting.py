"""The shooting equations in b = p / γ, and their dense Jacobian by the complex step."""

import numpy as np

from reference.fields import block_gram, pairing_gradient, velocity


def defects(kernel, steps, z, b):
    forward, backward = [], []
    for k, h in enumerate(steps):
        forward.append(z[k + 1] - z[k] - h * velocity(kernel, z[k], z[k], b[k + 1]))
        force = pairing_gradient(kernel, z[k], b[k + 1], b[k + 1])
        backward.append(b[k] - b[k + 1] - h / 2 * force)
    return np.array(forward), np.array(backward)


def _derivative(function, z):
    units = np.eye(z.size).reshape(-1, *z.shape)
    return np.array([function(z + 1e-30j * e).imag.ravel() for e in units]).T * 1e30


def layer_blocks(kernel, step, z, b):
    a = _derivative(lambda z: z + step * velocity(kernel, z, z, b), z)
    q = _derivative(lambda z: step / 2 * pairing_gradient(kernel, z, b, b), z)
    return a, step * block_gram(kernel, z, z), q


def jacobian(kernel, steps, z, b, curvature, rho_z=0.0, rho_b=0.0):
    """The matrix of (3.19). Rows are all fz, then all fb; columns all z, then all b."""
    n, nodes = z[0].size, len(z)
    blocks = np.zeros((2, nodes, n, 2, nodes, n))
    for k, h in enumerate(steps):
        a, g, q = layer_blocks(kernel, h, z[k], b[k + 1])
        blocks[0, k + 1, :, 0, k], blocks[0, k + 1, :, 1, k + 1] = -a, -g
        blocks[1, k, :, 0, k], blocks[1, k, :, 1, k + 1] = -q, -a.T
    blocks[1, -1, :, 0, -1] = curvature
    damping = np.kron([[1, -rho_b], [rho_z, 1]], np.eye(n * nodes))
    return blocks.reshape(damping.shape) + damping


def newton_step(matrix, fz, fb, held=()):
    """The step, with the nodes in ``held`` fixed and their equations left out."""
    free = np.ones((2, *fz.shape), dtype=bool)
    free[:, list(held)] = False
    step, kept = np.zeros(free.shape), free.ravel()
    step[free] = np.linalg.solve(matrix[np.ix_(kept, kept)], -np.array([fz, fb])[free])
    return step[0], step[1]


def feasible_trial(kernel, steps, z, b, fb, curvature, rho):
    """The Riccati recursion with inverses, then the dynamics under its feedback."""
    identity = np.eye(z[0].size)
    values, decrease = [(curvature + rho * identity, fb[-1].ravel())], 0.0
    for k in reversed(range(len(steps))):
        (s2, s1), (a, g, q) = values[-1], layer_blocks(kernel, steps[k], z[k], b[k + 1])
        m = np.linalg.inv(identity + s2 @ g)
        decrease += s1 @ g @ m @ s1 / 2
        values.append(
            (a.T @ m @ s2 @ a - q + rho * identity, fb[k].ravel() + a.T @ m @ s1)
        )
    states, weights, energies = [z[0]], [], []
    for k, (s2, s1) in enumerate(reversed(values[:-1])):
        here = states[-1]
        g = steps[k] * block_gram(kernel, here, here)
        drift = (here - z[k + 1]).ravel() + g @ b[k + 1].ravel()
        beta = b[k + 1].ravel() - np.linalg.solve(identity + s2 @ g, s1 + s2 @ drift)
        states.append(here + (g @ beta).reshape(here.shape))
        weights.append(beta.reshape(here.shape))
        energies.append(beta @ g @ beta / steps[k])
    return np.array(states), np.array(energies), np.array(weights), decrease
