"""What the tests of TIFF, Zarr and PNG share."""

import json

import numpy as np
import zarr


def noise(*shape, dtype="uint16"):
    return np.random.default_rng(3).integers(1, 120, shape).astype(dtype)


def info_of(volfilter, *words):
    return json.loads(volfilter("info", *words, "--json").stdout)


def read(volfilter, folder, *words):
    """The voxels, with the axes t, c, z, y and x."""
    volfilter(*words, "-o", "read.zarr")
    group = zarr.open_group(folder / "read.zarr", mode="r")
    names = [axis["name"] for axis in group.attrs["multiscales"][0]["axes"]]
    return group["0"][:][tuple(slice(None) if name in names else None for name in "tczyx")]


def as_tczyx(array, axes):
    missing = [name for name in "TCZYX" if name not in axes]
    whole = array.reshape(array.shape + (1,) * len(missing))
    return whole.transpose([[*axes, *missing].index(name) for name in "TCZYX"])


def write_store(path, array, axes="zyx", scale=None, unit="micrometer", version=2, **ome):
    """An image of one level."""
    kinds = dict(t="time", c="channel")
    described = [dict(name=name, type=kinds.get(name, "space")) for name in axes]
    for axis in described:
        if unit and axis["type"] == "space":
            axis["unit"] = unit
    steps = [dict(type="scale", scale=scale or [1] * len(axes))]
    multiscale = dict(axes=described, datasets=[dict(path="0", coordinateTransformations=steps)])
    ome["multiscales"] = [multiscale | (dict(version="0.4") if version == 2 else {})]
    attributes = ome if version == 2 else dict(ome=ome | dict(version="0.5"))
    group = zarr.create_group(path, zarr_format=version, attributes=attributes, overwrite=True)
    group.create_array("0", data=array, dimension_names=list(axes) if version == 3 else None)
    return group
