"""Steady heat in a plate with a round source, by finite elements on its own mesh."""

import sys

import numpy as np
from skfem import Basis, ElementTriP1, LinearForm, MeshTri, condense, solve
from skfem.models.poisson import laplace


def write(path, k, place):
    mesh = MeshTri.init_symmetric().refined(3)
    centers = mesh.p[:, mesh.t].mean(axis=1)
    mesh = mesh.refined(np.flatnonzero(np.hypot(*(centers.T - [place, 0.5]).T) < 0.25))
    basis = Basis(mesh, ElementTriP1())

    @LinearForm
    def source(v, w):
        return 100 * np.exp(-((w.x[0] - place) ** 2 + (w.x[1] - 0.5) ** 2) / 0.05) * v

    system = k * laplace.assemble(basis), source.assemble(basis)
    heat = solve(*condense(*system, D=basis.get_dofs()))
    field = basis.interpolate(heat)
    flux = -k * field.grad.mean(axis=2).T
    cells = {"T_cell": [np.mean(field, axis=1)], "q": [flux]}
    mesh.save(path, {"T": heat}, cells)


if __name__ == "__main__":
    write("out.vtu", *map(float, sys.argv[1:]))
