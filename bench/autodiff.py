"""The control problem's objective and its gradient in β, by JAX and by PyTorch.

Each peer is a function of the weights (L, N, d), for a Gaussian kernel, Euler layers
and a linear head. The head is solved outside the tape, since it adds no term to the
gradient.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerode import ControlProblem
from kerode._base.checks import Array

Peer = Callable[[Array], tuple[float, Array]]


def with_jax(problem: ControlProblem, *, by_product: bool, block: int | None) -> Peer:
    """With ``block``, rows go that many at a time, and again on the way back."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    rate, h, y = problem.kernel.rate, problem.steps[0], problem.y[:, 0]

    def gram(a: Any, z: Any) -> Any:
        if by_product:
            squares = (a * a).sum(axis=1)[:, None] + (z * z).sum(axis=1) - 2 * a @ z.T
        else:
            squares = sum((a[:, k, None] - z[:, k]) ** 2 for k in range(z.shape[1]))
        return jnp.exp(-rate * squares)

    def layer(z: Any, beta: Any) -> Any:
        if block is None:
            v = gram(z, z) @ beta
        else:
            rows = jax.checkpoint(lambda a: gram(a, z) @ beta)
            v = jax.lax.map(rows, z.reshape(-1, block, z.shape[1])).reshape(z.shape)
        return z + h * v, jnp.vdot(beta, v)

    @jax.jit
    @jax.value_and_grad
    def objective(weights: Any) -> Any:
        z, energies = jax.lax.scan(layer, jnp.asarray(problem.particles), weights)
        basis = jnp.column_stack([jnp.ones(len(z)), z])
        q, r = jnp.linalg.qr(jax.lax.stop_gradient(basis))
        e = basis @ jax.scipy.linalg.solve_triangular(r, y @ q) - y
        return (e @ e / len(y) + problem.gamma * h * energies.sum()) / 2

    def peer(weights: Array) -> tuple[float, Array]:
        value, gradient = objective(weights)
        return float(value), np.asarray(gradient)

    return peer


def with_torch(problem: ControlProblem, *, compiled: bool) -> Peer:
    import torch

    torch.set_num_threads(1)
    rate, h = problem.kernel.rate, float(problem.steps[0])
    x, y = torch.tensor(problem.particles), torch.tensor(problem.y)
    ones = torch.ones_like(y)

    def by_product(z: Any, beta: Any) -> Any:
        square = -rate * (z * z).sum(dim=1, keepdim=True)
        left, right = [2 * rate * z, square, ones], [z, ones, square]
        return (torch.hstack(left) @ torch.hstack(right).T).exp_() @ beta

    def fusable(z: Any, beta: Any) -> Any:
        squares = sum((column[:, None] - column) ** 2 for column in z.T.contiguous())
        k = torch.exp(-rate * squares)
        return torch.stack([(k * b).sum(dim=1) for b in beta.T.contiguous()], dim=1)

    velocity = torch.compile(fusable, dynamic=False) if compiled else by_product

    def peer(weights: Array) -> tuple[float, Array]:
        betas = torch.tensor(weights, requires_grad=True)
        z, energy = x.clone().requires_grad_(compiled), 0  # One graph for every layer.
        for beta in betas:
            v = velocity(z, beta)
            z, energy = z + h * v, energy + (beta * v).sum()
        basis = torch.hstack([ones, z])
        e = basis @ torch.linalg.lstsq(basis.detach(), y).solution - y
        value = ((e * e).mean() + problem.gamma * h * energy) / 2
        value.backward()
        return value.item(), betas.grad.numpy()

    return peer
