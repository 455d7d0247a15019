"""The libraries that volfilter is timed beside. Each works from an image of its own kind to a new one."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import diplib as dip
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from numpy.typing import NDArray

THREADS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Library:
    name: str
    package: str
    load: Callable[[NDArray[Any]], Any] = np.asarray
    unload: Callable[[Any], NDArray[Any]] = np.asarray
    compiles: bool = False
    """Its first run does not count, however long it takes."""

    def __call__(self, run: Callable[[Any], Any], **agreement: float) -> "Peer":
        return Peer(self, run, agreement)

    def __str__(self) -> str:
        return f"{self.name} {version(self.package)}"


@dataclass(frozen=True)
class Peer:
    library: Library
    run: Callable[[Any], Any]
    agreement: dict[str, float]
    """Replaces the case's tolerance, outliers or margin, where this peer's definition differs."""


def pushed(array: NDArray[Any]) -> Any:
    """pyclesperanto may not share volfilter's device, unless it is told to use the CPU."""
    cle.select_device(device_type="cpu")
    cle.wait_for_kernel_to_finish(True)
    return cle.push(array)


ITK = Library("SimpleITK", "simpleitk", sitk.GetImageFromArray, sitk.GetArrayFromImage)
SCIPY = Library("SciPy", "scipy")
NUMPY = Library("NumPy", "numpy")
SKIMAGE = Library("scikit-image", "scikit-image")
DIP = Library("DIPlib", "diplib", dip.Image)
CLE = Library("pyclesperanto", "pyclesperanto", pushed, cle.pull, compiles=True)
EDT = Library("edt", "edt")
CC3D = Library("cc3d", "connected-components-3d")
FASTMORPH = Library("fastmorph", "fastmorph")
SURFACES = Library("surface-distance", "surface-distance")
LOCALTHICKNESS = Library("localthickness", "localthickness")
LIBRARIES = (ITK, SCIPY, NUMPY, SKIMAGE, DIP, CLE, EDT, CC3D, FASTMORPH, SURFACES, LOCALTHICKNESS)

NEAREST = ["zero order"]
"""DIPlib's name for that border."""


def real(image: sitk.Image) -> sitk.Image:
    """Many of ITK's filters keep the type, so it takes a cast to give what ours do."""
    return image if image.GetPixelID() == sitk.sitkFloat32 else sitk.Cast(image, sitk.sitkFloat32)


def cube(radius: int) -> Any:
    return dip.Kernel(2 * radius + 1, "rectangular")
