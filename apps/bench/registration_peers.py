"""Runs one peer of registration.py, and prints its seconds from file to file and from array to array.

    registration_peers.py METHOD FOLDER RESULTS THREADS

Its libraries are loaded before the clock starts. It leaves the results that registration_scores.py reads.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ants
import numpy as np
import SimpleITK as sitk
from picsl_greedy import Greedy3D
from registration_scores import FLIP, Array

SECONDS: dict[str, float] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    SECONDS[name] = time.perf_counter() - start


def matrix_of(path: str) -> Array:
    """Of a file with any linear transform."""
    transform = sitk.ReadTransform(path)
    shift = np.array(transform.TransformPoint((0.0, 0.0, 0.0)))
    matrix = np.eye(4)
    matrix[:3] = np.transpose(
        [*(transform.TransformPoint(axis) - shift for axis in np.eye(3).tolist()), shift]
    )
    return matrix


def greedy(folder: Path, results: Path, threads: int, deforms: bool) -> None:
    tool = Greedy3D()
    mask = folder / "fixed_mask.nii.gz"
    common = f"-V 0 -threads {threads}"
    pair = f"{common} -i fixed moving -m NCC 2x2x2 -n 100x50x10" + (" -gm mask" if mask.exists() else "")
    with timed("files"):
        images: dict[str, Any] = {
            name: sitk.ReadImage(folder / f"{name}.nii.gz") for name in ("fixed", "moving")
        }
        images |= {"mask": sitk.ReadImage(mask)} if mask.exists() else {}
        with timed("arrays"):
            tool.execute(f"{pair} -a -dof 12 -ia-image-centers -o affine", affine=None, **images)
            if deforms:
                tool.execute(f"{pair} -it affine -o warp", warp=None)
                tool.execute(
                    f"{common} -rf fixed -rm moving result -rc field -r warp affine", result=None, field=None
                )
            else:
                tool.execute(f"{common} -rf fixed -rm moving result -r affine", result=None)
            found = {name: tool[name] for name in (["result", "field"] if deforms else ["result"])}
        for name, image in found.items():
            sitk.WriteImage(image, results / f"{name}.nii")
    np.savetxt(results / "matrix.txt", FLIP @ tool["affine"] @ FLIP)


def ants_rigid(folder: Path, results: Path, _threads: int) -> None:
    with timed("files"):
        fixed, moving = (ants.image_read(str(folder / f"{name}.nii.gz")) for name in ("fixed", "moving"))
        with timed("arrays"):
            found = ants.registration(fixed, moving, "Rigid", outprefix=f"{results}/ants")
        ants.image_write(found["warpedmovout"], str(results / "result.nii"))
    np.savetxt(results / "matrix.txt", matrix_of(found["fwdtransforms"][0]))


def ants_motion(folder: Path, results: Path, _threads: int) -> None:
    with timed("files"):
        series = ants.image_read(str(folder / "series.nii.gz"))
        with timed("arrays"):
            found = ants.motion_correction(
                series, ants.slice_image(series, 3, 0), outprefix=f"{results}/ants"
            )
        ants.image_write(found["motion_corrected"], str(results / "result.nii"))
    rows = [(FLIP @ matrix_of(files[0]) @ FLIP)[:3].ravel() for files in found["motion_parameters"]]
    names = ",".join(f"m{row}{column}" for row in range(3) for column in range(4))
    np.savetxt(results / "motion.csv", rows, delimiter=",", header=names, comments="")


def simpleitk_n4(folder: Path, results: Path, _threads: int) -> None:
    with timed("files"):
        image = sitk.ReadImage(folder / "t1.nii.gz", sitk.sitkFloat32)
        labels = sitk.ReadImage(folder / "labels.nii.gz")
        with timed("arrays"):
            n4 = sitk.N4BiasFieldCorrectionImageFilter()
            n4.Execute(sitk.Shrink(image, [4] * 3), sitk.Shrink(labels, [4] * 3) > 0)
            result = sitk.Divide(image, sitk.Exp(n4.GetLogBiasFieldAsImage(image)))
        sitk.WriteImage(result, results / "result.nii")


METHODS: dict[str, Callable[[Path, Path, int], None]] = {
    "greedy-deformable": partial(greedy, deforms=True),
    "greedy-affine": partial(greedy, deforms=False),
    "ANTs-rigid": ants_rigid,
    "ANTs-motion": ants_motion,
    "SimpleITK-n4": simpleitk_n4,
}


def main() -> None:
    method, folder, results, threads = sys.argv[1:]
    # The peers' own output must not mix with the answer.
    with os.fdopen(os.dup(1), "w") as answer, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        METHODS[method](Path(folder), Path(results), int(threads))
        print(SECONDS["files"], SECONDS["arrays"], file=answer)


if __name__ == "__main__":
    main()
