"""For mypy, which must find these types in the stubs, and an error on each line that says so."""

from pathlib import Path
from typing import Any, assert_type, cast

import nibabel
import numpy as np
import xarray
from numpy.typing import NDArray

import volfilter


async def use(array: NDArray[np.uint8]) -> None:
    head = volfilter.read(Path("head.nii.gz"), time=0)
    assert_type(volfilter.gaussian(array, sigma=(1, 2, 2), border="wrap"), NDArray[Any])
    assert_type(volfilter.median(head, radius="1mm"), volfilter.Volume)
    assert_type(volfilter.mask("head.nii.gz", mask=array), volfilter.Volume)
    assert_type(volfilter.crop(head, ranges=np.s_[1:2, ...], out="part.nii"), None)
    chain = volfilter.Pipeline().top_hat(radius=2).cast(type=np.uint8) | volfilter.Pipeline("threshold otsu")
    assert_type(chain(head, memory="1GiB"), volfilter.Volume)
    assert_type(await volfilter.submit(volfilter.read, "head.nii.gz"), volfilter.Volume)
    assert_type(volfilter.median(xarray.DataArray(array), radius=1), xarray.DataArray)
    image = cast(nibabel.nifti1.Nifti1Image, head.to_nibabel())
    assert_type(chain(image, content="labels"), nibabel.nifti1.Nifti1Image)
    assert_type(head.with_array(array, content="labels", label_names={1: "liver"}).label_names[1], str)
    assert_type(head.gradients[0].b_value, float)
    moved = volfilter.register(array, fixed=head, model="rigid")
    assert_type(moved, volfilter.FoundArray)
    found: volfilter.Transform = moved.transform
    assert_type(found.inverse.matrix, NDArray[Any])
    assert_type(volfilter.transform(head, matrix=found, then=[found.inverse, "a.mat"]), volfilter.Volume)

    volfilter.median(array, radius=1, content="label")  # type: ignore[call-overload]
    volfilter.median(array, 1)  # type: ignore[call-overload]
    volfilter.median(array, radius=1, border="round")  # type: ignore[call-overload]
    chain.median()  # type: ignore[call-arg]
    chain(head, memry="1GiB")  # type: ignore[call-overload]
