"""Fast filters for 3D volumes on any OpenCL device.

    smooth = volfilter.gaussian(array, sigma=2)
    head = volfilter.read("head.nii.gz")
    volfilter.write(volfilter.median(head, radius="1mm"), "out.nii.gz")

Every step of the command is a function here, and a method of Pipeline.
"""

from . import _core, _steps
from ._devices import Device, devices
from ._errors import (
    ArgumentError,
    BuildError,
    DeviceError,
    Error,
    FileError,
    MissingFileError,
    OutOfMemoryError,
    VolumeError,
    VolumeWarning,
)
from ._file import File
from ._found import FoundArray
from ._futures import Future, submit
from ._io import read, write
from ._meaning import Gradient
from ._mesh import Mesh
from ._options import Progress, Report
from ._pipeline import Pipeline
from ._prepare import prepare
from ._series import Series, list_series
from ._steps import *  # noqa: F403
from ._transform import Transform
from ._volume import Volume

__version__ = _core.version
__all__ = [
    "ArgumentError",
    "BuildError",
    "Device",
    "DeviceError",
    "Error",
    "File",
    "FileError",
    "FoundArray",
    "Future",
    "Gradient",
    "Mesh",
    "MissingFileError",
    "OutOfMemoryError",
    "Pipeline",
    "Progress",
    "Report",
    "Series",
    "Transform",
    "Volume",
    "VolumeError",
    "VolumeWarning",
    "devices",
    "list_series",
    "prepare",
    "read",
    "submit",
    "write",
]
__all__ += _steps.__all__
