"""Volumes of labels, and what morphology should make of them, found one label at a time."""

import nibabel as nib
import numpy as np
from flat_support import load_nibabel
from scipy import ndimage

BORDERS = ["nearest", "reflect", "mirror", "wrap", "constant"]
PADDING = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}


def save_labels(path, array, steps=None, marked=True):
    """`steps` has the grid's step along each axis as a column."""
    affine = np.eye(4)
    affine[:3, :3] = np.eye(3) if steps is None else steps
    image = nib.Nifti1Image(array, affine, dtype=array.dtype)
    image.header.set_xyzt_units("mm")
    if marked:
        image.header.set_intent("label")
    nib.save(image, path)


def result_of(volfilter, folder, line):
    done = volfilter("in.nii", *line.split(), "-o", "out.nii")
    assert "warning" not in done.stderr
    return load_nibabel(folder / "out.nii")[0].copy()


def patches(random, shape, values, dtype, gaps=0.2):
    """Labels that touch, in several pieces each, with pits and clefts of background."""
    fields = [ndimage.gaussian_filter(random.normal(size=shape), 3, mode="wrap") for _ in [0, *values]]
    labels = np.array([0, *values], dtype)[np.argmax(fields, 0)]
    noise = ndimage.gaussian_filter(random.normal(size=shape), 0.8)
    labels[noise < np.quantile(noise, gaps)] = 0
    return labels


def squared_distances(steps, reach):
    offsets = np.indices([2 * r + 1 for r in reach]) - np.reshape(reach, (3, 1, 1, 1))
    return (np.tensordot(steps, offsets, 1) ** 2).sum(0)


def ball(steps, radius):
    reach = (radius * 1.0001 * np.linalg.norm(np.linalg.inv(steps), axis=1)).astype(int)
    return squared_distances(steps, reach) <= (radius * 1.0001) ** 2


def shifted(array, footprint, border, fill=0):
    """For each offset of the footprint, its index and what the voxels have there."""
    widths = [(side // 2,) * 2 for side in footprint.shape]
    if border == "constant":
        padded = np.pad(array, widths, constant_values=fill)
    else:
        padded = np.pad(array, widths, PADDING[border])
    for index in map(tuple, np.argwhere(footprint)):
        yield index, padded[tuple(slice(i, i + side) for i, side in zip(index, array.shape, strict=True))]


def dilated(labels, footprint, steps, border="nearest", fill=0):
    distances = squared_distances(steps, [side // 2 for side in footprint.shape]).round(6)
    result, best = labels.copy(), np.where(labels == 0, np.inf, -1)
    for index, there in shifted(labels, footprint, border, fill):
        wins = (there != 0) & ((distances[index] < best) | ((distances[index] == best) & (there < result)))
        result[wins], best[wins] = there[wins], distances[index]
    return result


def each_label(operation, labels, footprint, border="nearest", fill=0):
    """Of "erosion", "opening" or "closing"."""
    result = labels.copy() if operation == "closing" else np.zeros_like(labels)
    for label in np.unique([*np.unique(labels), labels.dtype.type(fill)]):
        if label == 0:
            continue
        own = getattr(ndimage, f"grey_{operation}")(
            (labels == label).astype("u1"), footprint=footprint, mode=border, cval=fill == label
        )
        result[(own != 0) & (result == 0 if operation == "closing" else labels == label)] = label
    return result
