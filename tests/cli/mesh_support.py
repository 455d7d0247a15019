"""Reading meshes with trimesh and VTK, and what a sound surface is."""

import numpy as np
import trimesh
from scipy import sparse
from vtkmodules import vtkFiltersCore, vtkIOGeometry, vtkIOPLY, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData

READERS = {
    ".stl": vtkIOGeometry.vtkSTLReader,
    ".obj": vtkIOGeometry.vtkOBJReader,
    ".glb": vtkIOGeometry.vtkGLTFReader,
    ".ply": vtkIOPLY.vtkPLYReader,
    ".vtp": vtkIOXML.vtkXMLPolyDataReader,
}


def read_with_vtk(path):
    """A list of its objects, as polygon data."""
    reader = READERS[path.suffix.lower()]()
    reader.SetFileName(str(path))
    reader.Update()
    if path.suffix.lower() != ".glb":
        return [reader.GetOutput()]
    found, blocks = [], reader.GetOutput().NewIterator()
    blocks.InitTraversal()
    while not blocks.IsDoneWithTraversal():
        found.append(blocks.GetCurrentDataObject())
        blocks.GoToNextItem()
    return found


def as_trimesh(polygons):
    triangles = vtk_to_numpy(polygons.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return trimesh.Trimesh(vtk_to_numpy(polygons.GetPoints().GetData()), triangles.copy(), process=False)


def part_of(mesh, chosen):
    used, triangles = np.unique(mesh.faces[chosen], return_inverse=True)
    return trimesh.Trimesh(mesh.vertices[used], triangles.reshape(-1, 3), process=False)


def surfaces_in(path):
    """Of a .vtp file, by label."""
    (polygons,) = read_with_vtk(path)
    labels, mesh = vtk_to_numpy(polygons.GetCellData().GetArray("label")), as_trimesh(polygons)
    return {int(label): part_of(mesh, labels == label) for label in np.unique(labels)}


def flying_edges(array, level):
    """Of an array whose axes are x, y and z, in voxels."""
    image = vtkImageData()
    image.SetDimensions(array.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel("F"), deep=True))
    edges = vtkFiltersCore.vtkFlyingEdges3D()
    edges.SetInputData(image)
    edges.SetValue(0, level)
    edges.ComputeNormalsOff()
    edges.Update()
    return as_trimesh(edges.GetOutput())


def assert_sound(mesh):
    """It is closed, oriented and manifold, faces outward, and has nothing that a reader would merge."""
    count, triangles = len(mesh.vertices), np.asarray(mesh.faces, np.int64)
    assert len(np.unique(mesh.vertices, axis=0)) == count
    assert mesh.area_faces.min() > 0
    assert mesh.volume > 0
    start, end, third = (np.roll(triangles, -turn, axis=1).ravel() for turn in range(3))
    sides = start * count + end
    order = np.argsort(sides)
    assert np.all(np.diff(sides[order]) > 0)
    assert np.array_equal(sides[order], np.sort(end * count + start))
    # From each side to the next around its first vertex: a manifold has one cycle for each vertex.
    following = order[np.searchsorted(sides[order], start * count + third)]
    turns = sparse.coo_array((np.ones(len(sides)), (np.arange(len(sides)), following)))
    assert sparse.csgraph.connected_components(turns, directed=False)[0] == count
