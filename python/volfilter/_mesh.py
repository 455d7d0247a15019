"""What the step `mesh` gives."""

from dataclasses import dataclass

import numpy as np

from ._arrays import Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """Closed surfaces of triangles. trimesh.Trimesh(mesh.vertices, mesh.triangles) takes them as they are."""

    vertices: Array
    """A row of x, y and z for each, in RAS millimetres. For a bare array, x is along its last axis."""
    triangles: Array
    """A row of three places among the vertices for each, anticlockwise from outside."""
    labels: Array
    """One for each triangle, or none at all for an iso-surface."""

    @property
    def area(self) -> float:
        """In square millimetres. A wall between two labels counts for both."""
        return float(np.linalg.norm(self._first_corners_and_normals()[1], axis=1).sum() / 2)

    @property
    def volume(self) -> float:
        """In cubic millimetres."""
        corners, normals = self._first_corners_and_normals()
        return float(((corners - corners[:1]) * normals).sum() / 6)

    def by_label(self) -> dict[int, "Mesh"]:
        """The surface of each label, with only its own vertices."""
        order = np.argsort(self.labels, kind="stable")
        labels, starts = np.unique(self.labels[order], return_index=True)
        found = {}
        for label, own in zip(labels, np.split(order, starts)[1:], strict=True):
            used, places = np.unique(self.triangles[own], return_inverse=True)
            triangles = places.reshape(-1, 3).astype(np.uint32)
            found[int(label)] = Mesh(self.vertices[used], triangles, self.labels[own])
        return found

    def _first_corners_and_normals(self) -> tuple[Array, Array]:
        first, second, third = self.vertices.astype(np.float64)[self.triangles.T]
        return first, np.cross(second - first, third - first)

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.triangles)} triangles)"
