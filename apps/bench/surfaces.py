"""Times `mesh` from an array to a mesh in memory, beside VTK on the same threads, and checks the surfaces."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
import vtk
from vtk.util.numpy_support import numpy_to_vtk

TEMPLATES = Path("/usr/share/mricron/templates")


def flying_edges(level: float) -> Any:
    edges = vtk.vtkFlyingEdges3D()
    edges.SetValue(0, level)
    edges.ComputeNormalsOff()
    edges.ComputeScalarsOff()
    return edges


def surface_nets(labels: list[int], smooths: bool) -> Any:
    nets = vtk.vtkSurfaceNets3D()
    for place, label in enumerate(labels):
        nets.SetLabel(place, label)
    nets.SetSmoothing(smooths)
    return nets


def time_peer(make: Callable[[], Any], array: Any, runs: int) -> tuple[float, Any]:
    image = vtk.vtkImageData()
    image.SetDimensions(array.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel()))
    seconds = []
    for _ in range(runs):
        peer = make()
        peer.SetInputData(image)
        start = time.perf_counter()
        peer.Update()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), peer.GetOutput()


def row(bench: Path, array: Any, words: str, make: Callable[[], Any], runs: int) -> str:
    """An iso-surface must enclose what VTK's does, and labels their voxels."""
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(sitk.GetImageFromArray(array), f"{folder}/in.mha")
        command = [str(bench), "--runs", str(runs), "mesh", f"{folder}/in.mha", *words.split()]
        ours, triangles, _, volume = map(float, subprocess.check_output(command).split())
    theirs, polygons = time_peer(make, array, runs)
    expected = float(np.count_nonzero(array))
    if "--iso" in words:
        mass = vtk.vtkMassProperties()
        mass.SetInputData(polygons)
        mass.Update()
        expected = mass.GetVolume()
    if abs(volume / expected - 1) > 2e-3:
        raise SystemExit(f"mesh {words} encloses {volume}, and not {expected}")
    times = f"{1e3 * ours:.0f} ms | {make().GetClassName()}, {1e3 * theirs:.0f} ms | {theirs / ours:.1f}"
    return f"| `{f'mesh {words}'.strip()}` | {triangles:.0f} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the volfilter-bench program")
    parser.add_argument("--head", type=Path, default=TEMPLATES / "ch2.nii.gz", help="an 8-bit scan")
    parser.add_argument("--atlas", type=Path, default=TEMPLATES / "inia19-NeuroMaps.nii.gz", help="labels")
    parser.add_argument("--runs", type=int, default=5)
    chosen = parser.parse_args()
    vtk.vtkSMPTools.SetBackend("STDThread")
    vtk.vtkSMPTools.Initialize(len(os.sched_getaffinity(0)))
    # VTK leaves a surface open at the border.
    head, atlas = (
        np.pad(sitk.GetArrayFromImage(sitk.ReadImage(path)), 1) for path in (chosen.head, chosen.atlas)
    )
    labels = np.unique(atlas)[1:].tolist()
    print("| Step | Triangles | volfilter | VTK | Times as fast |\n|---|---|---|---|---|")
    for array, words, make in (
        (head, "--iso 100.5", partial(flying_edges, 100.5)),
        (atlas, "--smooth 0", partial(surface_nets, labels, False)),
        (atlas, "", partial(surface_nets, labels, True)),
    ):
        print(row(chosen.bench, array, words, make, chosen.runs), flush=True)


if __name__ == "__main__":
    main()
