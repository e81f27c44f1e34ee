"""Kernels of every kind, and calls of every binding that run on any module."""

import numpy as np

import kerode
from kerode import kernels
from kerode.integrators import EULER, HEUN, RK4
from reference.gauss_newton import affine_readout


def _low_rank(d):
    b = np.random.default_rng(d).normal(size=(d, max(d - 1, 1)))
    return b @ b.T / d


def _christoffel_darboux(d):
    sample = np.random.default_rng(d).uniform(-1, 1, size=(40 * d, d))
    return 0.1 * kernels.ChristoffelDarboux(sample, degree=2)


KERNELS = {
    "gaussian": lambda d: kerode.Gaussian(3 / d),
    "matern52": lambda d: kerode.Matern52(2 / d),
    "nugget": lambda d: kerode.Gaussian(3 / d) + 0.1 * kernels.Nugget(),
    "radial": lambda d: kernels.Radial(lambda s: (1 + 3 * s / d) ** -2),
    "linear": lambda d: kernels.Linear(),
    "polynomial": lambda d: kernels.PolynomialKernel(degree=2, offset=0.5),
    "christoffel-darboux": _christoffel_darboux,
    "sum": lambda d: 2 * kerode.Gaussian(1.0) + 0.5 * kerode.Matern52(4.0),
    "matrix": lambda d: _low_rank(d) * kerode.Gaussian(3 / d),
    "mixed": lambda d: (
        np.diag(1.0 + np.arange(d)) * kerode.Matern52(2 / d)
        + 0.3 * kerode.Gaussian(1.0)
        + _low_rank(d) * kernels.Linear()
    ),
}


class Sample:
    """Seeded arguments for m points and n centers. Some points always coincide."""

    def __init__(self, kernel, m, n, d, *, symmetric=False, seed=0):
        rng = np.random.default_rng([m, n, d, seed])
        m = n if symmetric else m
        self.kernel, self.d, self.steps = kernel, d, np.array([0.5, 0.2, 0.3])
        self.paths = rng.uniform(-1, 1, size=(7, n, d))
        self.paths[:, -1] = self.paths[:, 0]
        self.other_paths = self.paths if symmetric else rng.uniform(-1, 1, (7, m, d))
        self.other_paths[:, 0] = self.paths[:, 0]
        # Small enough that flows stay near the identity, and well conditioned.
        self.fields = rng.normal(size=(6, n, d)) / (10 * n * d)
        self.covectors = rng.normal(size=(6, m, d))
        self.moments = rng.normal(size=(6, n, d))
        self.z, self.x = self.paths[0], self.other_paths[0]
        self.table = rng.normal(size=(n, m))
        self.noise = rng.uniform(0.5, 1.5, size=n)

    def k(self, core):
        return self.kernel.build(core, self.d)

    def field(self, core, index=0, *, dipoles=False):
        extra = (self.fields[-1], self.moments[index]) if dipoles else (None, None)
        return core.Field(self.paths[index], self.fields[index], *extra)

    def euler(self, core):
        return self.k(core), self.steps, self.paths[:4], self.fields[:3]

    def flow(self, core):
        stages = [self.field(core, i, dipoles=i % 2 == 1) for i in range(5)]
        layers = [
            core.Layer(0.6, tableau(core, EULER), stages[:1]),
            core.Layer(0.4, tableau(core, RK4), stages[1:]),
        ]
        return core.Flow(self.k(core), self.d, layers)


def tableau(core, method):
    return core.Tableau(np.array(method.a), np.array(method.b))


def _basis(core, s):
    powers = np.random.default_rng(0).integers(4, size=(5, s.d)).astype(float)
    bases = [
        core.PolynomialBasis(powers, s.z[0], 2 + s.z[0], legendre)
        for legendre in (False, True)
    ]
    return [basis.evaluate(s.x, order) for basis in bases for order in range(3)]


def _field(core, s):
    k, fields = s.k(core), [s.field(core), s.field(core, dipoles=True)]
    return [
        (f.velocity(k, s.x), f.jacobian(k, s.x), f.pullback(k, s.x, s.covectors[0]))
        for f in fields
    ]


def _flow(core, s):
    flow = s.flow(core)
    return flow.forward(s.x), flow.jacobian(s.x)


def _inverse(core, s):
    origins, misses = s.flow(core).inverse(s.x)
    return origins, 1 + misses  # Both miss by rounding, on the scale of the points.


def _sweeps(core, s):
    results = []
    for method in (EULER, HEUN):
        scheme = s.k(core), tableau(core, method), s.steps
        weights = s.fields[: 3 * method.n_stages]
        states, energies = core.state_sweep(*scheme, s.z, weights)
        costates = core.costate_sweep(*scheme, states, weights, s.moments[0], 0.7)
        results += [states - s.z, energies, costates]
    return results


def _tangent_gram(core, s):
    start = s.k(core), s.steps
    rows, columns = (s.other_paths[:4], s.covectors), (s.paths[:4], s.moments)
    return (
        core.tangent_gram(*start, *rows, *columns, False),
        np.triu(core.tangent_gram(*start, *columns, *columns, True)),
        core.tangent_diagonal(*start, *rows),
    )


def _gauss_newton(core, s):
    """A step with the affine head, and one with that head refitted in Python."""
    weights, slope, y = s.fields[:3], s.moments[:2, 0].T, s.moments[:2, :, 0].T
    scheme, total = (s.k(core), s.steps), s.noise.sum()
    states, energies = core.state_sweep(
        scheme[0], tableau(core, EULER), s.steps, s.z, weights
    )
    slopes = np.repeat(slope.T[:, None], len(y), axis=1)
    covectors, theta = core.linearise(*scheme, states, weights, slopes, 0)
    shift, head = (
        np.tile(total / s.noise, 2),
        affine_readout(states[-1], slope, y, s.noise),
    )
    rest = 1.0, float(s.steps @ energies), shift, 0.5, 0.05
    return [
        covectors,
        np.triu(theta),
        1 + core.solve_with_head(core.Cholesky(theta, shift), head.basis, 0.1, shift),
        *(
            core.gauss_newton_step(
                *scheme, states, weights, covectors, theta, readout, *rest, keeps_paths
            )
            for readout, keeps_paths in (
                (core.affine_readout(states[-1], slope, y, s.noise), True),
                (core.Readout(*head), False),
            )
        ),
    ]


def _differences(core, s):
    """The same where a third of the observations are differences."""
    pairs, scheme, weights = len(s.z) // 4, (s.k(core), s.steps), s.fields[:3]
    slope, n = s.moments[0, :1].T, len(s.z) - pairs
    states, energies = core.state_sweep(
        scheme[0], tableau(core, EULER), s.steps, s.z, weights
    )
    slopes = np.tile(slope.T, (1, len(s.z), 1))
    covectors, theta = core.linearise(*scheme, states, weights, slopes, pairs)
    head = core.affine_readout(states[-1], slope, s.table[:n, :1], s.noise[:n])
    rest = 1.0, float(s.steps @ energies), s.noise[:n].sum() / s.noise[:n], 0.5, 0.05
    step = core.gauss_newton_step(
        *scheme, states, weights, covectors, theta, head, *rest, False
    )
    return np.triu(theta), step


def _evidence(core, s):
    if not s.kernel.is_scalar:
        return []
    return core.gp_evidence(s.k(core), s.z, s.table[:, 0], s.noise, len(s.z) + 2, 0.3)


def _signs(core, s):
    if not s.kernel.is_scalar:
        return []
    # Few rows and much slack, so that both iterations converge to rounding.
    z = s.z[:40]
    signs, blank = np.where(s.table[:40, 0] > 0, 1.0, -1.0), np.zeros(len(z))
    slack = 1 + float(np.trace(s.kernel.gram(z)))
    *rest, margins, by_point, by_slack = core.sign_evidence(
        s.k(core), z, signs, blank, 0.3, slack, blank, blank, 1e-13
    )
    # These can be 0 but for rounding.
    return *rest, 1 + margins, 1 + slack * by_point, 1 + slack * by_slack


def _cholesky(core, s):
    matrix = np.triu(s.table @ s.table.T) / s.table.shape[1]
    factor = core.Cholesky(matrix, s.noise)
    return [factor.log_determinant(), factor.inverse(), factor.inverse_diagonal()] + [
        (factor.whiten(b), factor.unwhiten(b), factor.solve(b)) for b in (s.z, s.table)
    ]


def _products(core, s):
    square = s.table @ s.table.T / s.table.size + np.diag(s.noise)[::-1] * 4
    return (
        core.product(s.table, s.x),
        core.product_transposed(s.x, s.z),
        core.solve_linear(square, s.z),
        core.projected_hessian(
            s.z[:, :, None] * s.moments[0][:, None], s.moments.reshape(-1, 6)
        ),
    )


def _least_squares(core, s):
    deficient = np.hstack([s.moments[1], s.moments[1][:, :1]])
    fits = [core.least_squares(deficient, s.table, s.noise, r) for r in (0.0, 0.1)]
    # The factor is unique only up to a rotation, and a residual may be pure rounding.
    return [(c, e + s.table, f @ f.T, 1 + misfit) for c, e, f, misfit in fits]


def _fit_polynomial(core, s):
    d = s.z.shape[1]
    exponents = np.vstack([np.zeros(d), np.eye(d), 2 * np.eye(d)])
    basis = core.PolynomialBasis(exponents, np.zeros(d), np.ones(d), True)
    return core.fit_polynomial(basis, s.z, s.table, s.noise, 0.1)


ALGEBRA_CALLS = {
    "fit_polynomial": _fit_polynomial,
    "basis": _basis,
    "cholesky": _cholesky,
    "products": _products,
    "least_squares": _least_squares,
}

KERNEL_CALLS = {
    "gram": lambda core, s: (
        core.gram(s.k(core), s.x, s.z, False),
        np.triu(core.gram(s.k(core), s.z, s.z, True)),
        core.block_gram(s.k(core), s.x, s.z),
    ),
    "velocity": lambda core, s: (
        core.velocity(s.k(core), s.x, s.z, s.moments[0]),
        core.velocity(s.k(core), s.x, s.z, s.table if s.kernel.is_scalar else s.z),
        core.stage_velocities(s.k(core), s.paths, s.moments[:2]),
    ),
    "adjoints": lambda core, s: (
        core.velocity_jacobian(s.k(core), s.x, s.z, s.moments[0]),
        core.velocity_pullback(s.k(core), s.x, s.z, s.moments[0], s.covectors[0]),
        core.velocity_pullback(s.k(core), s.z, s.z, s.moments[0], s.moments[1]),
        core.hamiltonian_gradients(s.k(core), s.z, s.moments[0], s.moments[1], 0.7),
    ),
    "tensors": lambda core, s: (
        core.k_prime(s.k(core), s.z, s.moments[0]),
        core.k_double_prime(s.k(core), s.z, s.moments[0]),
        [core.term_derivatives(s.k(core), 0, s.x, s.z, order) for order in (1, 2)],
    ),
    "field": _field,
    "flow": _flow,
    "inverse": _inverse,
    "sweeps": _sweeps,
    "transport": lambda core, s: (
        core.transport(*s.euler(core), s.x) - s.x,
        core.pull_back(*s.euler(core), s.other_paths[:4], s.covectors[:2]),
    ),
    "recenter": lambda core, s: core.recenter(*s.euler(core), 0.05),
    "tangent_gram": _tangent_gram,
    "gauss_newton": _gauss_newton,
    "differences": _differences,
    "evidence": _evidence,
    "signs": _signs,
}

CALLS = ALGEBRA_CALLS | KERNEL_CALLS


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [array for part in result for array in arrays_in(part)]
    return [np.asarray(result)]


def assert_same(actual, expected, tolerance=1e-11):
    """Compare on each array's own scale, since its small entries are cancelled sums."""
    for ours, theirs in zip(arrays_in(actual), arrays_in(expected), strict=True):
        assert ours.shape == theirs.shape
        scale = np.abs(theirs).max(initial=0.0)
        assert np.abs(ours - theirs).max(initial=0.0) <= tolerance * scale + 1e-15


class Watched:
    """A module or core object whose calls pass through ``hook(name, arguments)``."""

    def __init__(self, target, hook, prefix=""):
        self.target, self._hook, self._prefix = target, hook, prefix

    def __getattr__(self, name):
        def call(*arguments, **keywords):
            arguments = [_unwatched(argument) for argument in arguments]
            arguments = self._hook(self._prefix + name, arguments)
            result = getattr(self.target, name)(*arguments, **keywords)
            if isinstance(result, np.ndarray | tuple | float):
                return result
            return Watched(result, self._hook, f"{name}.")

        return call


def _unwatched(value):
    if isinstance(value, list):
        return [_unwatched(item) for item in value]
    return value.target if isinstance(value, Watched) else value
