"""The layer-by-layer solvers, for ``Problem``."""

from kerode.solvers.riemannian.bregman import BregmanAcceleration
from kerode.solvers.riemannian.gradient import RiemannianGradient
from kerode.solvers.riemannian.momentum import RiemannianMomentum
from kerode.solvers.riemannian.newton import RiemannianNewton
from kerode.solvers.riemannian.particles import ParticleDescent
from kerode.solvers.riemannian.stochastic import StochasticRiemannianGradient

__all__ = [
    "BregmanAcceleration",
    "ParticleDescent",
    "RiemannianGradient",
    "RiemannianMomentum",
    "RiemannianNewton",
    "StochasticRiemannianGradient",
]
