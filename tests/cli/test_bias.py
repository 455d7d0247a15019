"""Bias correction beside ITK's, and on fields that are known."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import load_nibabel, save_nifti
from scipy import ndimage

SHAPE = (45, 38, 33)


def tissues(shape=SHAPE):
    """Two tissues of 100 and 160 in small patches, under a little noise."""
    random = np.random.default_rng(0)
    patches = ndimage.gaussian_filter(random.normal(size=shape), 1.2) > 0
    return (np.where(patches, 160, 100) * random.normal(1, 0.01, shape)).astype("float32")


def places(shape):
    return np.meshgrid(*(np.linspace(-1, 1, side) * (side > 1) for side in shape), indexing="ij")


def shading(shape=SHAPE, sign=1):
    x, y, z = places(shape)
    return np.exp(sign * (0.15 * x - 0.1 * y * y + 0.1 * z + 0.05 * x * y)).astype("float32")


def ball(shape=SHAPE):
    return sum(axis**2 for axis in places(shape)) < 0.9


def shaded(shape=SHAPE):
    return tissues(shape) * shading(shape) * ball(shape)


def difference(a, b, inside=...):
    """The deviation of the logarithm of two fields' ratio, which ignores their levels."""
    return np.log(a / b)[inside].std()


@pytest.fixture
def n4(volfilter, tmp_path):
    """Gives the result and the field."""

    def run(volume, *options, mask=None, spacing=(1, 1, 1)):
        affine = np.diag([*spacing, 1.0])
        save_nifti(tmp_path / "in.nii", volume, affine)
        if mask is not None:
            save_nifti(tmp_path / "mask.nii.gz", mask.astype("uint8") if mask.dtype == bool else mask, affine)
            options = ("--mask", "mask.nii.gz", *options)
        volfilter("in.nii", "n4", "--save-field", "field.nii", *options, "-o", "out.nii")
        return [load_nibabel(tmp_path / name)[0].copy() for name in ("out.nii", "field.nii")]

    return run


def itks_field(volume, mask, iterations, convergence, spans, fwhm):
    image = sitk.GetImageFromArray(volume.T)
    peer = sitk.N4BiasFieldCorrectionImageFilter()
    peer.SetMaximumNumberOfIterations(iterations)
    peer.SetConvergenceThreshold(convergence)
    peer.SetNumberOfControlPoints([count + 3 for count in spans])
    peer.SetBiasFieldFullWidthAtHalfMaximum(fwhm)
    peer.Execute(image, sitk.GetImageFromArray(mask.astype("uint8").T))
    return np.exp(sitk.GetArrayFromImage(peer.GetLogBiasFieldAsImage(image)).T)


@pytest.mark.parametrize(
    "shape, spans, levels, iterations, convergence, fwhm",
    [
        ((25, 21, 19), (1, 1, 1), 3, 50, 0.001, 0.15),
        ((19, 17, 25), (2, 1, 3), 2, 7, 0, 0.3),
        ((71, 50), (1, 1), 4, 20, 0.001, 0.15),
    ],
)
def test_the_field_is_itks(n4, shape, spans, levels, iterations, convergence, fwhm):
    full = (*shape, 1)[:3]
    volume, mask = shaded(full).reshape(shape), ball(full).reshape(shape)
    distance = [*((side - 1) / count for side, count in zip(shape, spans, strict=True)), 1][:3]
    options = f"--levels {levels} --iterations {iterations} --convergence {convergence} --fwhm {fwhm}".split()
    _, field = n4(volume, "--distance", "{}x{}x{}vox".format(*distance), *options, mask=mask)
    expected = itks_field(volume, mask, [iterations] * levels, convergence, spans, fwhm)
    assert difference(expected, 1, mask) > 0.03
    assert difference(field.reshape(shape), expected, mask) < 2e-4


@pytest.mark.parametrize(
    "shape, spacing",
    [
        ((90, 80, 70), (1, 1, 1)),
        ((150, 140, 9), (0.0002, 0.0002, 0.003)),
        ((700, 600, 1), (0.0005, 0.0005, 1)),
        ((200, 1, 190), (30, 1, 30)),
    ],
)
def test_the_defaults_find_a_known_field_on_any_grid(n4, shape, spacing):
    noise = np.random.default_rng(1).rayleigh(4, shape).astype("float32")
    volume, inside = np.where(ball(shape), shaded(shape), noise), ball(shape)
    result, field = n4(volume, spacing=spacing)
    assert difference(field, shading(shape), inside) < difference(1, shading(shape), inside) / 5
    assert abs(np.log(field[inside]).mean()) < 0.003
    np.testing.assert_allclose(result, volume / field, rtol=3e-7)


def test_a_volume_with_no_background_is_used_whole(n4):
    volume = tissues() * shading()
    assert np.array_equal(n4(volume)[1], n4(volume, mask=np.ones(SHAPE, bool))[1])


@pytest.mark.parametrize("masked", [False, True])
def test_what_has_no_logarithm_is_left_out_of_the_fit_and_still_divided(n4, masked):
    volume = shaded()
    for place, value in enumerate([0, -50, np.nan, np.inf, -np.inf, 1e-30, 1e30]):
        volume[12 + 3 * place, 15:19, 15] = value
    result, field = n4(volume, mask=np.where(ball(), 1, np.nan).astype("float32") if masked else None)
    assert difference(field, n4(shaded(), mask=ball())[1], ball()) < 0.002
    np.testing.assert_allclose(result, volume / field, rtol=3e-7)


@pytest.mark.parametrize("factor, kind", [(1e-30, "float32"), (1e30, "float64"), (100, "int16")])
def test_the_scale_and_the_type_do_not_matter(n4, factor, kind):
    volume = (shaded().astype("float64") * factor).astype(kind)
    result, field = n4(volume)
    assert result.dtype == "float32"
    np.testing.assert_allclose(field[ball()], n4(shaded())[1][ball()], rtol=1e-3)
    np.testing.assert_allclose(result, volume / field, rtol=3e-7)


def test_a_small_mask_gets_all_the_samples(n4):
    volume, mask = np.zeros((200, 190, 180), "uint8"), np.zeros((200, 190, 180), bool)
    box = np.s_[20:32, 100:112, 150:162]
    volume[box], mask[box] = tissues((12, 12, 12)) * shading((12, 12, 12)), True
    _, field = n4(volume, "--distance", "40vox", mask=mask)
    assert difference(field[box], shading((12, 12, 12))) < difference(1, shading((12, 12, 12))) / 2


def test_each_channel_has_a_field_for_all_its_time_points(n4):
    channels = [tissues() * shading(sign=sign) for sign in (1, -1)]
    ripple = np.random.default_rng(2).normal(0, 5, SHAPE).astype("float32")
    series = np.stack([np.stack([one + ripple, one - ripple], -1) for one in channels], -1)
    result, field = n4(series, mask=ball())
    assert field.shape == (*SHAPE, 1, 2)
    np.testing.assert_allclose(result, series / field, rtol=3e-7)
    for number, one in enumerate(channels):
        np.testing.assert_allclose(field[..., 0, number], n4(one, mask=ball())[1], rtol=1e-3)


def test_a_diffusion_series_is_fitted_where_b_is_zero(n4, tmp_path):
    _, expected = n4(shaded())
    weighted = tissues() * shading(sign=-1) * ball()
    (tmp_path / "in.bval").write_text("1000 0 1000 5\n")
    (tmp_path / "in.bvec").write_text("1 0 0 0\n0 0 1 0\n0 0 0 0\n")
    _, field = n4(np.stack([weighted, shaded(), weighted, shaded()], -1))
    assert np.array_equal(field, expected)
    assert np.loadtxt(tmp_path / "out.bval").tolist() == [1000, 0, 1000, 5]
    assert not (tmp_path / "field.bval").exists()


def test_the_bits_depend_on_neither_budget_nor_threads(volfilter, tmp_path):
    shape = (131, 120, 110)
    save_nifti(tmp_path / "in.nii.gz", np.stack([shaded(shape), shaded(shape) + 3], -1).astype("int16"))
    save_nifti(tmp_path / "mask.nii", ball(shape).astype("uint8"))
    line = "in.nii.gz n4 --mask mask.nii --resolution 4vox".split()
    volfilter(*line, "-o", "whole.nii", env={"POCL_MAX_PTHREAD_COUNT": "1"})
    volfilter(*line, "--memory", "3MiB", "-o", "bricks.nii", env={"POCL_MAX_PTHREAD_COUNT": "3"})
    assert (tmp_path / "whole.nii").read_bytes() == (tmp_path / "bricks.nii").read_bytes()
    volfilter(*line, "crop", "37:90,5:100,60:61", "-o", "part.nii")
    whole, part = (load_nibabel(tmp_path / name)[0] for name in ("whole.nii", "part.nii"))
    assert np.array_equal(part, whole[37:90, 5:100, 60:61])


@pytest.mark.parametrize("value, shape", [(7, SHAPE), (0, SHAPE), (7, (1, 1, 1))])
def test_a_constant_volume_passes_with_a_warning(volfilter, tmp_path, value, shape):
    save_nifti(tmp_path / "in.nii", np.full(shape, value, "float32"))
    assert "is constant" in volfilter("in.nii", "n4", "-o", "out.nii").stderr
    assert np.all(load_nibabel(tmp_path / "out.nii")[0] == value)


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("n4 --mask empty.nii", 1, "the mask is empty"),
        ("multiply -1 n4", 1, "no positive value"),
        ("multiply -1 n4 --resolution 2vox", 1, "no positive value"),
        ("n4 --resolution 10vox", 1, "a finer --resolution"),
        ("n4 --distance 0vox", 2, "a longer --distance"),
        ("cast uint8 treat-as labels n4", 2, "treat-as"),
    ],
)
def test_what_cannot_be_fitted_is_refused_and_leaves_no_file(volfilter, tmp_path, words, status, message):
    save_nifti(tmp_path / "in.nii", shaded())
    save_nifti(tmp_path / "empty.nii", np.zeros(SHAPE, "uint8"))
    done = volfilter("in.nii", *words.split(), "--save-field", "field.nii", "-o", "out.nii", status=status)
    assert message in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.nii", "in.nii"]


@pytest.mark.parametrize("masked", [False, True])
def test_the_white_matter_of_a_real_head_becomes_even(volfilter, tmp_path, data, masked):
    folder = data / "registration/bias_1mm"
    mask = ["--mask", folder / "labels.nii.gz"] if masked else []
    volfilter(folder / "t1.nii.gz", "n4", *mask, "-o", "out.nii")
    labels = np.asarray(nib.load(folder / "labels.nii.gz").dataobj)
    white = load_nibabel(tmp_path / "out.nii")[0][ndimage.binary_erosion(np.isin(labels, (2, 41)))]
    assert white.std() / white.mean() <= 0.048
