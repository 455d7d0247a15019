"""What the library's exceptions become. native/module.cpp raises them by name."""

import os
import sys
import warnings
from concurrent.futures import CancelledError as CancelledError


class Error(Exception):
    """The base of the library's failures. A value of the wrong type is a plain TypeError."""

    step = ""
    """The step at fault. This and the next two are empty where they are not known."""
    parameter = ""
    """The parameter of that step or, with no step, the option of the run."""
    remedy = ""
    """The option that would mend it, such as "force"."""
    reason = ""
    """The message, without the step and the parameter before it."""


class ArgumentError(Error, ValueError):
    """A parameter has a value that makes no sense."""


class VolumeError(Error, ValueError):
    """A volume does not suit a step: it lies on another grid, say, or holds NaN where none may be."""


class FileError(Error, OSError):
    """A file cannot be read or written, or does not hold what it claims to."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such input."""


class OutOfMemoryError(Error, MemoryError):
    """The host, or the budget, has too little memory."""


class DeviceError(Error, RuntimeError):
    """An OpenCL call failed, or there is no device to run on."""


class BuildError(DeviceError):
    """OpenCL C source does not compile. The message includes the log."""


class VolumeWarning(UserWarning):
    """A result is probably not what was meant, or a format cannot hold all of it."""


def wrong_type(expected: str, value: object, name: str = "") -> TypeError:
    given = "None" if value is None else type(value).__name__
    return TypeError(f"{name}{': ' if name else ''}it takes {expected}, not {given}")


def warn(message: str) -> None:
    """It points at the nearest code outside this package."""
    folder = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(folder):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, VolumeWarning, stacklevel=level)
