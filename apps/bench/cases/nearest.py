"""The search for the nearest zero or label. Peers may break ties in another way."""

from typing import Any

import numpy as np
import SimpleITK as sitk
from case import Case
from peers import SCIPY, SKIMAGE
from scipy import ndimage
from skimage import segmentation


def smooth_noise(image: sitk.Image, percentile: float) -> sitk.Image:
    noise = np.random.default_rng(0).random(image.GetSize(), np.float32)
    smooth = sitk.SmoothingRecursiveGaussian(sitk.GetImageFromArray(noise), 3)
    return sitk.Greater(smooth, float(np.percentile(sitk.GetArrayViewFromImage(smooth), percentile)))


def blobs(image: sitk.Image) -> sitk.Image:
    """They fill two thirds of the volume."""
    return smooth_noise(image, 33)


def nuclei(image: sitk.Image) -> sitk.Image:
    """Small labels, which fill a twentieth of the volume."""
    return sitk.ConnectedComponent(smooth_noise(image, 95))


def offsets(mask: Any) -> Any:
    """Along x, y and z, in the last axis."""
    ends = ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)
    for axis, own in enumerate(np.indices(mask.shape, np.int32, sparse=True)):
        ends[axis] -= own
    return np.moveaxis(ends[::-1], 0, -1)


def expand(length: int) -> Case:
    peers = [SKIMAGE(lambda labels: segmentation.expand_labels(labels, length))]
    return Case(f"expand-labels {length}vox", peers, outliers=0.02, input=nuclei)


CASES = [
    Case("distance --nearest --unit vox", [SCIPY(offsets)], outliers=0.3, input=blobs),
    *map(expand, (2, 10, 100)),
]
