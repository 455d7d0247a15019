import SimpleITK as sitk
from case import Case
from peers import ITK, SKIMAGE
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold
from skimage.morphology import h_maxima


def lowered(image: sitk.Image) -> sitk.Image:
    """The marker that leaves out the peaks lower than 20."""
    return sitk.Maximum(image, 20) - 20


def in_bytes(image: sitk.Image) -> sitk.Image:
    """One range then suits every input."""
    return sitk.Cast(sitk.RescaleIntensity(image, 0, 255), sitk.sitkUInt8)


CASES = [
    Case(
        "grow 0,0,0vox --range 0..140",
        [ITK(lambda image: sitk.ConnectedThreshold(image, [(0, 0, 0)], 0, 140))],
        input=in_bytes,
    ),
    Case(
        "hysteresis 100 200",
        [SKIMAGE(lambda array: apply_hysteresis_threshold(array, 100, 200))],
        input=in_bytes,
    ),
    Case(
        "h-maxima 20",
        [SKIMAGE(lambda array: h_maxima(array, 20, ndimage.generate_binary_structure(3, 1)))],
        shrink=2,
    ),
    Case(
        "reconstruct lowered.mha",
        [ITK(lambda image: sitk.ReconstructionByDilation(lowered(image), image))],
        files={"lowered.mha": lowered},
    ),
    Case(
        "reconstruct lowered.mha --connectivity 26",
        [ITK(lambda image: sitk.ReconstructionByDilation(lowered(image), image, fullyConnected=True))],
        files={"lowered.mha": lowered},
    ),
]
