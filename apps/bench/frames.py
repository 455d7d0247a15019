"""A viewer's frames on the CPU, beside VTK on the same threads, at the same step and picture size."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import vtk
from numpy.typing import NDArray
from vtk.util import numpy_support

HEAD = "/usr/share/mricron/templates/ch2.nii.gz"
# As in frames.cpp.
FRAMES_OF_TURN = 7
ELEVATION = 15
ZOOM = 1.4
SLICE_SIDE = 512
SLICE_NORMAL = (0.3, 0.5, 0.8)


@dataclass(frozen=True)
class Peer:
    draw: Callable[[int], None]
    """Draws the frame of that number."""
    difference: Callable[[NDArray[Any]], float]
    """The mean difference of its last frame from ours, in shares of white."""


def image_of(scan: Any) -> Any:
    """Its axes must be along R, A and S, so that both cameras see the same."""
    if nib.aff2axcodes(scan.affine) != ("R", "A", "S"):  # type: ignore[no-untyped-call]
        raise SystemExit("the volume's axes must be RAS; use 'reorient RAS'")
    image = vtk.vtkImageData()
    image.SetDimensions(scan.shape)
    image.SetSpacing(scan.header.get_zooms())
    image.GetPointData().SetScalars(
        numpy_support.numpy_to_vtk(np.asarray(scan.dataobj).ravel("F"), deep=True)
    )
    return image


def ray_caster(image: Any, side: int, threads: int, ramp: tuple[float, float] | None) -> Peer:
    """Shaded, with an opacity that rises to `ramp`; or the maximum projection."""
    top = image.GetScalarRange()[1]
    mapper = vtk.vtkFixedPointVolumeRayCastMapper()
    mapper.SetInputData(image)
    mapper.SetNumberOfThreads(threads)
    mapper.AutoAdjustSampleDistancesOff()
    mapper.SetImageSampleDistance(1)
    # Ours is half a voxel: the same where voxels are cubes, and otherwise no longer.
    mapper.SetSampleDistance(max(image.GetSpacing()) / 2)
    opacity, colour, look = (
        vtk.vtkPiecewiseFunction(),
        vtk.vtkColorTransferFunction(),
        vtk.vtkVolumeProperty(),
    )
    if ramp:
        opacity.AddSegment(0.15 * top, 0, ramp[0] * top, ramp[1])
        colour.AddRGBSegment(0.15 * top, 0.8, 0.6, 0.5, top, 1, 1, 1)
        look.ShadeOn()
        look.SetAmbient(0.2)
        look.SetDiffuse(0.8)
        look.SetSpecular(0.18)
        look.SetSpecularPower(40)
    else:
        mapper.SetBlendModeToMaximumIntensity()
        opacity.AddSegment(0, 1, top, 1)
        colour.AddRGBSegment(0, 0, 0, 0, top, 1, 1, 1)
    look.SetScalarOpacity(opacity)
    look.SetColor(colour)
    look.SetInterpolationTypeToLinear()
    volume = vtk.vtkVolume(mapper=mapper, property=look)
    renderer = vtk.vtkRenderer()
    renderer.AddVolume(volume)
    window = vtk.vtkRenderWindow(off_screen_rendering=True, size=(side, side), multi_samples=0)
    window.AddRenderer(renderer)
    camera = renderer.GetActiveCamera()
    camera.ParallelProjectionOn()
    radius = np.linalg.norm(np.multiply(image.GetDimensions(), image.GetSpacing())) / 2

    def draw(frame: int) -> None:
        camera.SetFocalPoint(image.GetCenter())
        camera.SetPosition(np.add(image.GetCenter(), (0, 2 * radius, 0)))
        camera.SetViewUp(0, 0, 1)
        camera.Azimuth(30 + 360 * frame / FRAMES_OF_TURN)
        camera.Elevation(ELEVATION)
        camera.SetParallelScale(radius / ZOOM)
        renderer.ResetCameraClippingRange()
        window.Render()

    def difference(ours: NDArray[Any]) -> float:
        pixels = vtk.vtkUnsignedCharArray()
        window.GetPixelData(0, 0, side - 1, side - 1, 0, pixels, 0)
        theirs = numpy_support.vtk_to_numpy(pixels).reshape(side, side, 3)[::-1].swapaxes(0, 1) / 255
        return float(np.abs(theirs - ours.reshape(side, side, -1) / (255 if ramp else top)).mean())

    return Peer(draw, difference)


def reslicer(image: Any, threads: int) -> Peer:
    into = np.divide(SLICE_NORMAL, np.linalg.norm(SLICE_NORMAL))
    right = np.cross((0, -1, 0), into)
    right = right / np.linalg.norm(right)
    pixel = np.multiply(image.GetDimensions(), image.GetSpacing()).max() / SLICE_SIDE
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(image)
    reslice.SetEnableSMP(False)  # whose backend is sequential unless one is chosen
    reslice.SetNumberOfThreads(threads)
    reslice.SetInterpolationModeToLinear()
    reslice.SetResliceAxesDirectionCosines(*right, *np.cross(into, right), *into)
    reslice.SetOutputSpacing(pixel, pixel, 1)
    reslice.SetOutputOrigin(*[-pixel * (SLICE_SIDE - 1) / 2] * 2, 0)
    reslice.SetOutputExtent(0, SLICE_SIDE - 1, 0, SLICE_SIDE - 1, 0, 0)

    def draw(frame: int) -> None:
        reslice.SetResliceAxesOrigin(
            np.add(image.GetCenter(), (0, 0, 1.3 * (frame % 20) * image.GetSpacing()[2]))
        )
        reslice.Update()

    def difference(ours: NDArray[Any]) -> float:
        theirs = numpy_support.vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars())
        return float(np.abs(theirs.astype(float) - ours.ravel("F")).mean() / image.GetScalarRange()[1])

    return Peer(draw, difference)


def picture_in(path: Path) -> NDArray[Any]:
    values = np.asarray(nib.load(path).dataobj)  # type: ignore[attr-defined]
    return np.stack([values[name] for name in values.dtype.names], -1) if values.dtype.names else values


def seconds_of(peer: Peer, runs: int) -> tuple[float, float]:
    """The median time of a frame, and the mean processor time."""
    peer.draw(0)
    times, start = [], time.process_time()
    for frame in range(1, runs + 1):
        before = time.perf_counter()
        peer.draw(frame)
        times.append(time.perf_counter() - before)
    return statistics.median(times), (time.process_time() - start) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench")
    parser.add_argument("--volume", default=HEAD, help="a NIfTI file")
    parser.add_argument("--picture", type=int, default=512, help="the side of a frame")
    parser.add_argument("--runs", type=int, default=FRAMES_OF_TURN)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    image = image_of(nib.load(options.volume))
    caster = partial(ray_caster, image, options.picture, options.threads)
    peers: dict[str, Callable[[], Peer]] = {
        "Oblique slice of 512x512": partial(reslicer, image, options.threads),
        "Shaded rendering": partial(caster, (0.3, 0.9)),
        "Shaded rendering, translucent": partial(caster, (1, 0.2)),
        "Maximum projection": partial(caster, None),
    }
    with tempfile.TemporaryDirectory() as folder:
        words = [f"--{name}={getattr(options, name)}" for name in ("volume", "picture", "runs")]
        printed = subprocess.check_output(
            [options.bench, "frames", *words, f"--pictures={folder}"],
            env={**os.environ, "POCL_MAX_PTHREAD_COUNT": str(options.threads), "VOLFILTER_DEVICE": "cpu"},
            text=True,
        )
        rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("| ")]
        columns = f"volfilter | VTK {vtk.__version__} | Times as fast | By processor time | Difference"
        print(f"| {rows[0][0]} | {columns} |")
        print("|---|---|---|---|---|---|")
        for name, took, processor in rows[1:]:
            if name not in peers:
                print(f"| {name} | {took} | | | | |", flush=True)
                continue
            peer = peers[name]()
            theirs = [1e3 * seconds for seconds in seconds_of(peer, options.runs)]
            gains = [
                other / float(own.split()[0]) for other, own in zip(theirs, (took, processor), strict=True)
            ]
            peer.draw(0)
            difference = peer.difference(picture_in(Path(folder, f"{name}.nii")))
            figures = f"{theirs[0]:.1f} ms | {gains[0]:.1f} | {gains[1]:.1f} | {difference:.1%}"
            print(f"| {name} | {took} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
