"""A solver's mesh file, through meshio: its fields, and where their values lie."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.files import atomic_write
from kerode.data.names import matched

AXES = ["x", "y", "z"]
WRITTEN = ".vtu", ".vtk"
_READ = {
    *WRITTEN,
    ".xdmf",
    ".xmf",
    ".msh",
    ".med",
    ".e",
    ".exo",
    ".ex2",
    ".ply",
    ".tec",
}
_UNREAD = {".vtp", ".vts", ".vti", ".vtr", ".vtm", ".pvtu", ".pvd", ".foam", ".cgns"}


def is_mesh_file(path: Path) -> bool:
    return path.suffix.lower() in _READ | _UNREAD


def require_reader(path: Path) -> None:
    """Before a run is paid for."""
    if path.suffix.lower() in _UNREAD:
        raise ValueError(
            f"{path} is a kind of mesh that cannot be read. Save it as .vtu, which "
            "ParaView does after Merge Blocks."
        )
    if is_mesh_file(path):
        _meshio()


class MeshFile:
    def __init__(self, path: Path) -> None:
        self.path, suffix = path, path.suffix.lower()
        if not is_mesh_file(path):
            raise ValueError(f"{path} is no mesh file, such as a .vtu.")
        require_reader(path)
        require_memory(path.stat().st_size, f"Reading {path}", "Use a coarser mesh.")
        meshio = _meshio()
        try:
            self._mesh = meshio.read(path, "gmsh" if suffix == ".msh" else None)
        except ImportError as error:
            raise ImportError(
                f"Reading {path} needs {error.name}. Install it."
            ) from None
        except (Exception, SystemExit) as error:  # Its readers raise anything, or exit.
            cause = "" if isinstance(error, SystemExit) else f" ({error!r:.200})"
            raise ValueError(
                f"{path} is damaged, cut short, or in a form that meshio cannot read"
                f"{cause}."
            ) from None
        points = np.asarray(self._mesh.points, float)
        self._points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])

    @property
    def names(self) -> list[str]:
        return [*self._mesh.point_data, *self._mesh.cell_data]

    def places(self, on_cells: bool) -> Array:
        """The points, or the centers of all cells: (n, 3)."""
        if not on_cells:
            return self._points
        return np.vstack([self._centers(block) for block in self._mesh.cells])

    def field(self, wanted: str) -> tuple[Array, Array, bool]:
        """Its places, its values, and whether it is cell data."""
        name, part = matched(wanted, self.names), ""
        if name is None:
            stem, _, part = wanted.rpartition(":")
            name = matched(stem, self.names)
        if name is None:
            known = ", ".join(self.names[:30]) or "none"
            raise ValueError(f"{self.path} has no field {wanted!r}. It has {known}.")
        if name in self._mesh.point_data:
            values = self._component(name, part, self._mesh.point_data[name])
            return self._points, values, False
        # The cells of a boundary only carry its tags.
        blocks = self._mesh.cells
        dimensions = np.repeat([b.dim for b in blocks], [len(b) for b in blocks])
        values = self._component(name, part, np.concatenate(self._mesh.cell_data[name]))
        inner = dimensions == dimensions.max()
        return self.places(on_cells=True)[inner], values[inner], True

    def write(self, path: Path, added: dict[str, Array], on_cells: bool) -> None:
        """This mesh and its data, with more values at its ``places``."""
        mesh, meshio = self._mesh, _meshio()
        at_points, at_cells = dict(mesh.point_data), dict(mesh.cell_data)
        cuts = np.cumsum([len(block) for block in mesh.cells])[:-1]
        for name, values in added.items():
            if on_cells:
                at_cells[name] = np.split(values, cuts)
            else:
                at_points[name] = values
        # meshio writes names as they are, where markup or a space would break the file.
        unsafe = re.compile(r'[<>&"\n]' if path.suffix.lower() == ".vtu" else r"\s")
        data = [
            {unsafe.sub("_", name): values for name, values in own.items()}
            for own in (at_points, at_cells)
        ]
        with atomic_write(path) as temporary:
            meshio.Mesh(self._points, mesh.cells, *data).write(temporary)

    def _centers(self, block: Any) -> Array:
        if block.type.startswith("polyhedron"):  # Each is a list of faces.
            corners = (np.unique(np.concatenate(faces)) for faces in block.data)
            return np.array([self._points[own].mean(axis=0) for own in corners])
        return self._points[block.data].mean(axis=1)

    def _component(self, name: str, part: str, given: Any) -> Array:
        values = np.asarray(given, float).reshape(len(given), -1)
        count = values.shape[1]
        columns = {str(i): i for i in range(count)}
        columns |= {axis: i for i, axis in enumerate(AXES[: count * (count <= 3)])}
        if part == "magnitude":
            return np.linalg.norm(values, axis=1)
        if part.lower() in columns or (count == 1 and not part):
            return values[:, columns.get(part.lower(), 0)]
        raise ValueError(
            f"{self.path}: {name!r} has {count} components. Choose one, from "
            f"{name}:0 to {name}:{count - 1}, or {name}:magnitude."
        )


def varying_axes(points: Array) -> list[str]:
    """A line or a plane is stored with three coordinates, in single precision."""
    extent = np.ptp(points, axis=0)
    varies = extent > np.maximum(
        3e-7 * np.abs(points).max(axis=0), 1e-12 * extent.max()
    )
    return [axis for axis, own in zip(AXES, varies, strict=True) if own] or AXES[:1]


def _meshio() -> Any:
    try:
        import meshio
    except ImportError:
        raise ImportError(
            "Mesh files need meshio. Install kerode with its mesh extra."
        ) from None
    return meshio
