"""The bindings under their own names, so that this module can stand in for a core."""

from reference.algebra import *  # noqa: F403
from reference.fields import *  # noqa: F403
from reference.flows import *  # noqa: F403
from reference.gauss_newton import *  # noqa: F403
from reference.kernels import *  # noqa: F403
