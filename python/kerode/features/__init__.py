"""Transformers that turn signals, images and graph signals into short, stable rows."""

from kerode.features._diffusion import DiffusionScattering
from kerode.features._graph_network import GraphNetwork
from kerode.features._scattering import Scattering1D, Scattering2D

__all__ = ["DiffusionScattering", "GraphNetwork", "Scattering1D", "Scattering2D"]
