"""A mesh comes back as arrays, with no file."""

import gc
import pickle

import numpy as np
import pytest

import volfilter

LABELS = np.zeros((6, 7, 12), np.uint8)
LABELS[1:5, 1:6, 1:7], LABELS[1:5, 1:6, 7:11] = 2, 7


def test_labels_give_a_surface_each():
    mesh = volfilter.mesh(LABELS, smooth=0, spacing=(2, 1, 1))
    gc.collect()
    assert isinstance(mesh, volfilter.Mesh)
    sizes = {label: (one.volume, one.area) for label, one in mesh.by_label().items()}
    assert sizes == {2: (240, 236), 7: (160, 184)}
    assert mesh.vertices.max(axis=0).tolist() == [10.5, 5.5, 9]
    mesh.vertices[:] *= 2
    assert pickle.loads(pickle.dumps(mesh)).volume == 8 * 400


def test_an_iso_surface_a_file_and_no_surface(tmp_path):
    mesh = volfilter.mesh(LABELS, iso=1, file=tmp_path / "a.stl", spacing=1)
    assert (len(mesh.labels), mesh.by_label()) == (0, {})
    assert (tmp_path / "a.stl").stat().st_size == 84 + 50 * len(mesh.triangles)
    assert volfilter.mesh(LABELS > 0).volume == pytest.approx(200, rel=0.01)
    with pytest.raises(volfilter.VolumeError, match="no surface"):
        volfilter.mesh(LABELS, iso=8)
