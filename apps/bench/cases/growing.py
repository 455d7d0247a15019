import SimpleITK as sitk
from case import Case
from peers import ITK


def lowered(image: sitk.Image) -> sitk.Image:
    """The marker that leaves out the peaks lower than 20."""
    return sitk.Maximum(image, 20) - 20


CASES = [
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
