"""Command lines that between them run every kernel, on a CPU's schedule or a GPU's."""

import re

import nibabel as nib
import numpy as np
from flat_support import load_nibabel, save_nifti
from scipy import ndimage

EVERYDAY = [
    "median 1vox gaussian 1vox",
    "rotate 30deg --axis z",
    "threshold otsu label",
]
LINES = [
    *EVERYDAY,
    "cast float32 gaussian 2vox --border mirror",
    "gaussian 9vox --border wrap",
    "gaussian 40x0x0vox",
    "mean 2vox",
    "mean 17x1x1vox",
    "variance 2vox",
    "unsharp 1vox",
    "convolve small.nii",
    "convolve small.nii --method fft",
    "deconvolve small.nii --iterations 2",
    "deconvolve small.nii --iterations 2 --method fft",
    "cast int16 median 1x1x0vox",
    "median 2vox",
    "percentile 1vox --rank 20 --shape ball",
    "median 8x4x1vox",
    "cast int32 median 12x2x1vox --shape ball",
    "dilate 2vox",
    "erode 9x9x3vox",
    "close 1vox --shape box",
    "top-hat 12x3x3vox --shape box",
    "gradient 1vox",
    "laplacian",
    "sobel",
    "dog 1vox 2vox",
    "vesselness 1vox",
    "resample --like sheared.nii --interpolation nearest gaussian 2.2mm gradient",
    "resample --like sheared.nii --interpolation nearest vesselness 0.7mm",
    "cast float32 variance 1vox divide 100 vesselness 1vox",
    "cast float32 multiply 1e20 nlm --search 1vox --noise 1e21 divide 1e20",
    "bilateral 1vox --truncate 2",
    "nlm --search 1vox",
    "diffusion --iterations 2",
    "crop 0:6,0:5,0:1 tv --weight 10 --iterations 2 --border mirror",
    "calc sqrt(v)+1 mask @input",
    "rescale 0 255 --from 1% 99% cast uint8",
    "resample --size 20x9x12",
    "resample --size 20x9x12 --interpolation cubic",
    "rotate 20deg --axis x --interpolation cubic",
    "rotate 20deg --axis y --interpolation nearest",
    "threshold 120 rotate 20deg --axis y --interpolation label",
    "warp field.nii",
    "rotate 3deg --border nearest motion-correct --to @input --border nearest --csv motion.csv",
    "rotate 3deg --border nearest motion-correct --to @input --metric mi --csv motion.csv use @input",
    "transform spline.tfm --then field.nii --then spline.tfm",
    "use field.nii jacobian",
    "crop 1:30,:,2:8 pad 2vox flip x",
    "reorient SRA",
    "threshold 120 fill-holes remove-small 3vox clear-border --axes x keep-largest --count 2",
    "threshold 150 label close 2vox dilate 2vox fill-holes",
    "keep-largest",
    "threshold 120 label --connectivity 26 label-stats --intensity @input",
    "pad 0x0x100vox threshold 120 label",
    "threshold 100 distance",
    "threshold 10 distance --signed",
    "threshold 100 distance --nearest",
    "threshold 100 label expand-labels 3vox",
    "as image local-maxima 2vox label as seeds use @image watershed @seeds --invert",
    "as image subtract 30 as low use @image reconstruct @low",
    "pad 1vox grow 0,0,0vox --range 0..120",
    "hysteresis 110 170",
    "threshold 140 skeletonize --prune 3vox",
    "threshold 120 thickness",
    "threshold 150 label dilate 2vox as parts skeletonize branches use @parts thickness",
    "diffusion --iterations 3 --tolerance 1",
    "n4 --levels 2 --iterations 2",
    "crop 0:14,0:10,0:9 as part register @part --model rigid --metric mi --mask @part "
    "--interpolation nearest --initial 1,0,0,0.3,0,1,0,0,0,0,1,0 --convention ras",
    *(
        f"crop 0:12,0:7,0:6 as part register @part --model deformable --metric {metric} --moving-mask @part "
        "--name found --interpolation nearest --initial 1,0,0,0.3,0,1,0,0,0,0,1,0 --convention ras"
        for metric in ("ncc", "mi")
    ),
    "mesh iso.ply --iso 120 --smooth 1",
    "calc floor(v/64) treat-as labels mesh labels.stl --smooth 2",
    "stats histogram",
    "cast float32 divide 3 stats histogram threshold otsu",
    "gaussian 1vox compare @input",
    "threshold 120 label as found threshold 2 compare @found --labels",
    "threshold 120 label label-stats --intensity @input --percentiles 5,50 --shape",
    "threshold 120 as found use @input threshold 140 compare @found --surface",
    "project z",
    "project x --mode mean",
    "slice 1,2,3 --slab 3vox --mode mean colormap hot",
    "threshold 120 label as found use @input slice 3,1,2 --pixel 0.7vox overlay @found --outline",
    "render --mode mip --size 12x9 --azimuth 20deg",
    "render --mode xray --size 12x9 --perspective divide 20",
    "as scan threshold 150 label as found use @scan render --size 12x9 --labels @found treat-as intensity",
    "kernel own.cl",
    "cast float64 reorient SRA erode 2vox median 1vox --border constant --fill 0.1 stats cast float32",
    "multiply 1e8 cast int64 pad 1vox treat-as labels dilate 1vox label-stats threshold 12000000000",
]
OWN = """#pragma volfilter reach 1vox
float filter(VF_VOLUME) { return vf_at(1, 0, 0) - vf_at(0, -1, 1); }
"""


def prepare(folder, shape):
    """Writes in.nii, and the files that the lines name."""
    random = np.random.default_rng(3)
    smooth = ndimage.gaussian_filter(random.normal(size=shape), 1.2)
    save_nifti(
        folder / "in.nii", np.clip(115 + 40 * smooth / smooth.std(), 0, 255).astype("uint8"), np.eye(4)
    )
    save_nifti(folder / "small.nii", np.full((3, 3, 3), 1 / 27, "float32"), np.eye(4))
    sheared = np.eye(4)
    sheared[1, 2] = 0.3
    save_nifti(folder / "sheared.nii", np.zeros(shape, "uint8"), sheared)
    field = nib.Nifti1Image(random.normal(size=(*shape, 1, 3)).astype("float32"), np.eye(4))
    field.header.set_intent("vector")
    nib.save(field, folder / "field.nii")
    (folder / "spline.tfm").write_text(
        "Transform: BSplineTransform_double_3_3\nFixedParameters: 4 5 4 -60 -20 -9 30 7 9 1 0 0 0 1 0 0 0 1\n"
        f"Parameters: {' '.join(map(str, random.normal(size=240)))}\n"
    )
    (folder / "own.cl").write_text(OWN)


def outcome(volfilter, folder, line, env=None, name="out.nii"):
    """The voxels, and the numbers that it printed."""
    printed = volfilter("in.nii", *line.split(), "-o", name, "--quiet", env=env).stdout
    numbers = [float(word) for word in re.split(r"[\s,]+", printed) if re.fullmatch(r"-?\d[\d.e+-]*", word)]
    return load_nibabel(folder / name)[0].copy(), numbers


def assert_alike(found, expected):
    """Devices and schedules agree within the accuracy of linear filters, and so to the next integer."""
    is_float = expected[0].dtype.kind == "f"
    tolerance = 1e-5 * 255 if is_float else 1
    np.testing.assert_allclose(found[0], expected[0], rtol=0, atol=tolerance)
    assert is_float or np.mean(found[0] != expected[0]) < 0.01
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-5)
