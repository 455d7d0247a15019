"""The time for a mask depends on its shape, so each step gets a thick object, a foam and noise."""

from typing import Any

import cc3d
import diplib as dip
import edt
import fastmorph
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case, Operation
from peers import CC3D, CLE, DIP, EDT, FASTMORPH, ITK, SCIPY, THREADS
from samples import ball, foam, noise
from scipy import ndimage


def maurer(mask: sitk.Image) -> sitk.Image:
    """ITK measures from outside its objects, so the zeros are given to it as those."""
    signed = sitk.SignedMaurerDistanceMap(mask, squaredDistance=False, backgroundValue=1)
    return sitk.Maximum(signed, 0)


def sifted(least: int) -> Operation:
    return lambda mask: sitk.RelabelComponent(sitk.ConnectedComponent(mask), least, False) != 0


def bits(image: Any) -> Any:
    """DIPlib's masks are a type of their own."""
    return dip.Image(np.asarray(image).view(bool))


def distance(shape: Operation) -> Case:
    peers = [
        ITK(maurer),
        SCIPY(ndimage.distance_transform_edt),
        DIP(lambda image: dip.EuclideanDistanceTransform(bits(image), "object")),
        EDT(lambda array: edt.edt(array, parallel=THREADS)),
    ]
    return Case("distance", peers, 1e-6, input=shape)


def label(shape: Operation, neighbours: int = 6) -> Case:
    full = neighbours == 26
    peers = [
        ITK(lambda image: sitk.ConnectedComponent(image, full)),
        SCIPY(lambda array: ndimage.label(array, np.ones((3, 3, 3)) if full else None)[0]),
        DIP(
            lambda image: dip.Label(bits(image), 3 if full else 1), outliers=1e-3 * full
        ),  # it leaves a few apart
        CC3D(lambda array: cc3d.connected_components(array, connectivity=neighbours, binary_image=True)),
    ]
    if shape is foam:  # it spreads labels a few voxels in each round, which takes minutes through noise
        peers.append(
            CLE(lambda image: cle.connected_component_labeling(image, None, "box" if full else "sphere"))
        )
    words = "label --connectivity 26" if full else "label"
    return Case(words, peers, input=shape, any_numbering=True)


SHAPES = (ball, foam, noise)
CASES = [
    *map(distance, SHAPES),
    *map(label, SHAPES),
    label(foam, 26),
    Case(
        "keep-largest",
        [
            ITK(lambda mask: sitk.RelabelComponent(sitk.ConnectedComponent(mask)) == 1),
            CC3D(lambda array: cc3d.largest_k(array, 1, connectivity=6)),
        ],
        input=foam,
    ),
    Case(
        "remove-small 100vox",
        [
            ITK(sifted(100)),
            DIP(lambda image: dip.SmallObjectsRemove(bits(image), 100, 1)),
            CC3D(lambda array: cc3d.dust(array, 100, connectivity=6)),
        ],
        input=foam,
    ),
    Case(
        "clear-border",
        [
            ITK(lambda mask: mask - sitk.BinaryGrindPeak(mask)),
            DIP(lambda image: dip.EdgeObjectsRemove(bits(image))),
        ],
        input=foam,
    ),
    Case(
        "fill-holes",
        [
            ITK(sitk.BinaryFillhole),
            SCIPY(ndimage.binary_fill_holes),
            DIP(lambda image: dip.FillHoles(bits(image))),
            FASTMORPH(lambda array: fastmorph.fill_holes(array, parallel=THREADS)),
        ],
        input=foam,
    ),
]
