"""The rows of the GPU's benchmark: steps, each with CuPy's way to do the same, and pyclesperanto's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cupy as cp
import numpy as np
import pyclesperanto as cle
from cupyx.scipy import ndimage, signal

Peer = Callable[[cp.ndarray], cp.ndarray]


@dataclass
class Row:
    words: str
    peer: Peer
    """CuPy's usual call, which is what is timed."""
    reference: Peer | None = None
    """What is compared instead, where the usual call truncates integers or has other taps."""
    tolerance: float = 0
    """By how much of the range of its result CuPy may differ, beyond the rounding of an integer."""
    outliers: float = 0
    """The share of voxels that may differ by more."""
    on_host: bool = False
    clesperanto: Callable[[Any], Any] | None = None
    """It truncates integers after each axis, so it may differ by 2% of the range more."""
    columns: slice | None = None
    """For a table: those that the peers give."""
    out_of_texture: bool = False


def in_floats(peer: Peer) -> Peer:
    return lambda volume: peer(volume.astype(cp.float32))


def along_all(function: Callable[..., Any], length: int, *rest: str) -> Callable[[Any], Any]:
    return lambda image: function(image, None, length, length, length, *rest)


def gaussian(sigma: int, on_host: bool = False) -> Row:
    peer = partial(ndimage.gaussian_filter, sigma=sigma, mode="nearest")
    return Row(
        f"gaussian {sigma}vox", peer, in_floats(peer), 1e-5, 0, on_host, along_all(cle.gaussian_blur, sigma)
    )


def median(radius: int) -> Row:
    peer = partial(ndimage.median_filter, size=2 * radius + 1, mode="nearest")
    return Row(f"median {radius}vox", peer, clesperanto=along_all(cle.median, radius) if radius < 3 else None)


def ball_of(radius: int) -> cp.ndarray:
    z, y, x = cp.ogrid[-radius : radius + 1, -radius : radius + 1, -radius : radius + 1]
    return x * x + y * y + z * z <= radius * radius


def ball(radius: int) -> Row:
    peer = partial(ndimage.grey_dilation, footprint=ball_of(radius), mode="nearest")
    return Row(f"dilate {radius}vox", peer, clesperanto=along_all(cle.maximum_filter, radius, "sphere"))


def box(radius: int) -> Row:
    peer = partial(ndimage.grey_dilation, size=2 * radius + 1, mode="nearest")
    return Row(f"dilate {radius}vox --shape box", peer, clesperanto=along_all(cle.maximum_filter, radius))


def mean(radius: int) -> Row:
    peer = partial(ndimage.uniform_filter, size=2 * radius + 1, mode="nearest")
    return Row(
        f"mean {radius}vox", peer, in_floats(peer), 1e-5, clesperanto=along_all(cle.mean_filter, radius)
    )


def gradient(sigma: int) -> Row:
    peer = partial(ndimage.gaussian_gradient_magnitude, sigma=sigma, mode="nearest", output=cp.float32)
    # volfilter scales the taps to be exact on a ramp, which CuPy's miss by up to 0.1%.
    return Row(f"gradient {sigma}vox", peer, in_floats(peer), 2e-3)


def rotation(side: int, interpolation: str, tolerance: float, order: int = 1) -> Row:
    cos, sin = math.cos(math.pi / 6), math.sin(math.pi / 6)
    matrix = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    centre = np.full(3, (side - 1) / 2)
    affine = cp.asarray(np.column_stack([matrix, centre - matrix @ centre]))
    peer = partial(ndimage.affine_transform, matrix=affine, order=order)

    def clamped(volume: cp.ndarray) -> cp.ndarray:
        """A cubic overshoots."""
        exact = in_floats(peer)(volume)
        return cp.clip(exact, 0, 255) if volume.dtype == cp.uint8 else exact

    # The rim differs: volfilter counts half a voxel beyond the outermost centres as inside.
    return Row(
        f"rotate 30deg --axis z --interpolation {interpolation}",
        peer,
        clamped,
        tolerance,
        4 / side,
        clesperanto=(lambda image: cle.rotate(image, None, 0, 0, 30, interpolate=True))
        if order == 1
        else None,
    )


def headline(side: int) -> list[Row]:
    rotations = [rotation(side, "linear", 1e-3), rotation(side, "hardware", 1e-2)]
    rotations.append(replace(rotations[-1], out_of_texture=True))
    return [
        gaussian(2),
        mean(7),
        median(1),
        median(2),
        ball(3),
        box(7),
        gradient(1),
        *rotations,
        gaussian(2, True),
    ]


def wide(_side: int) -> list[Row]:
    return [gaussian(4), gaussian(16), mean(16), median(3), ball(8), box(16), gradient(4), gradient(16)]


def weights(side: int) -> cp.ndarray:
    """gpu.py writes them to weights_SIDE.mha."""
    return cp.random.default_rng(side).random((side,) * 3, cp.float32) / side**3


def variance(volume: cp.ndarray, real: Any = cp.float32) -> cp.ndarray:
    values = volume.astype(real)
    mean_of = partial(ndimage.uniform_filter, size=5, mode="nearest")
    return mean_of(values * values) - mean_of(values) ** 2


def neighbourhoods(_side: int) -> list[Row]:
    floats = {"mode": "nearest", "output": cp.float32}
    smooth = partial(ndimage.gaussian_filter, **floats)
    in_ball = {"footprint": ball_of(2), "mode": "nearest"}
    small, large = weights(3), weights(21)

    def unsharp(volume: cp.ndarray) -> cp.ndarray:
        sharp = 2 * volume.astype(cp.float32) - smooth(volume, 2)
        return cp.clip(sharp, 0, 255) if volume.dtype == cp.uint8 else sharp

    return [
        Row("variance 2vox", variance, partial(variance, real=cp.float64), 1e-4),
        Row("unsharp 2vox", unsharp, tolerance=1e-5),
        Row("convolve weights_3.mha", partial(ndimage.convolve, weights=small, **floats), tolerance=1e-5),
        Row(
            "convolve weights_21.mha --border constant",
            in_floats(partial(signal.fftconvolve, in2=large, mode="same")),
            tolerance=1e-4,
        ),
        Row(
            "percentile 2vox --rank 90",
            partial(ndimage.percentile_filter, percentile=90, size=5, mode="nearest"),
        ),
        Row("open 2vox", partial(ndimage.grey_opening, **in_ball)),
        Row("top-hat 2vox", partial(ndimage.white_tophat, **in_ball)),
        Row(
            "laplacian",
            partial(ndimage.laplace, **floats),
            in_floats(partial(ndimage.laplace, **floats)),
            1e-5,
        ),
        Row("laplacian 2vox", partial(ndimage.gaussian_laplace, sigma=2, **floats), tolerance=2e-2),
        Row(
            "sobel",
            partial(ndimage.generic_gradient_magnitude, derivative=ndimage.sobel, **floats),
            tolerance=1e-5,
            clesperanto=cle.sobel,
        ),
        Row(
            "dog 1vox 2vox",
            lambda volume: smooth(volume, 1) - smooth(volume, 2),
            tolerance=1e-4,
        ),
    ]


def moments(volume: cp.ndarray) -> cp.ndarray:
    return cp.stack([volume.min(), volume.max(), volume.mean(dtype=cp.float64), volume.std(dtype=cp.float64)])


def others(side: int) -> list[Row]:
    return [
        Row("multiply 1.5", lambda volume: cp.multiply(volume, 1.5, dtype=cp.float32)),
        Row(
            "calc (v-7)/max(v,1)",
            in_floats(lambda volume: (volume - 7) / cp.maximum(volume, 1)),
            tolerance=1e-6,
        ),
        Row(
            "clamp 50 200",
            lambda volume: cp.clip(volume, 50, 200),
            clesperanto=lambda image: cle.clip(image, None, 50, 200),
        ),
        Row("threshold 100", lambda volume: volume > 100),
        Row(
            "resample 2mm",
            partial(ndimage.zoom, zoom=0.5, order=1, mode="nearest", grid_mode=True),
            tolerance=1e-3,
        ),
        rotation(side, "nearest", 0, order=0),
        rotation(side, "cubic", 1e-3, order=3),
        Row("crop 8:-8,8:-8,8:-8", lambda volume: volume[8:-8, 8:-8, 8:-8].copy()),
        Row("pad 8vox", lambda volume: cp.pad(volume, 8)),
        Row("flip x", lambda volume: volume[..., ::-1].copy()),
        Row("project z", lambda volume: volume.max(0), clesperanto=cle.maximum_z_projection),
        Row("project x", lambda volume: volume.max(2)),
        Row("project z --mode mean", lambda volume: volume.mean(0), tolerance=1e-5),
        Row(
            "stats --percentiles none",
            moments,
            lambda volume: moments(volume.astype(cp.float64)),
            1e-6,
            columns=slice(1, 5),
        ),
        Row(
            "histogram --bins 256",
            lambda volume: cp.histogram(volume, 256)[0],
            columns=slice(-1, None),
            tolerance=1e-5,
        ),
    ]


def in_order_of_appearance(labels: cp.ndarray) -> cp.ndarray:
    first = cp.full(int(labels.max()) + 1, labels.size, cp.int32)
    cp.minimum.at(first, labels.ravel(), cp.arange(labels.size, dtype=cp.int32))
    first[0] = -1
    return cp.argsort(cp.argsort(first))[labels]


def masks(_side: int) -> list[Row]:
    def label(mask: cp.ndarray) -> cp.ndarray:
        return ndimage.label(mask)[0]

    return [
        Row("distance", partial(ndimage.distance_transform_edt, float64_distances=False), tolerance=1e-6),
        Row("label --connectivity 6", label, lambda mask: in_order_of_appearance(label(mask))),
        Row("fill-holes", ndimage.binary_fill_holes),
    ]


SETS = {rows.__name__: rows for rows in (headline, wide, neighbourhoods, others, masks)}
