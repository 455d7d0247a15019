"""The steps of geometry against SimpleITK, nibabel and SciPy, on oblique and anisotropic volumes."""

import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.ndimage
import SimpleITK as sitk

CENTRE = (3.0, -2.0, 5.0)


def placed(array, spacing, angles, is_vector=False):
    image = sitk.GetImageFromArray(array, isVector=is_vector)
    image.SetSpacing(spacing)
    image.SetDirection(sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix())
    middle = image.TransformContinuousIndexToPhysicalPoint([(side - 1) / 2 for side in image.GetSize()])
    image.SetOrigin(np.subtract(CENTRE, middle))
    return image


def noise(*shape):
    return np.random.default_rng(0).uniform(-1000, 1000, shape).astype(np.float32)


@pytest.fixture
def moving(tmp_path):
    image = placed(noise(13, 22, 27), (0.9, 1.1, 2.3), (0.2, -0.3, 0.4))
    sitk.WriteImage(image, tmp_path / "moving.mha")
    return image


@pytest.fixture
def fixed(tmp_path):
    image = placed(np.zeros((19, 18, 25), np.uint8), (1.2, 1.4, 1.7), (-0.1, 0.5, 2.9))
    sitk.WriteImage(image, tmp_path / "fixed.mha")
    return image


def assert_agrees(path, expected, tolerance=0.01):
    """By default within 1e-5 of the noise's largest magnitude."""
    result = sitk.ReadImage(path)
    assert result.GetPixelID() == expected.GetPixelID()
    for part in (sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
        np.testing.assert_allclose(part(result), part(expected), atol=1e-6)
    values = sitk.GetArrayFromImage(expected)
    assert np.count_nonzero(values) > values.size / 8
    np.testing.assert_allclose(sitk.GetArrayFromImage(result), values, rtol=0, atol=tolerance)


def stirred(transform):
    """Every parameter a little off the identity, about a centre of its own."""
    count = transform.GetNumberOfParameters()
    transform.SetParameters(
        transform.GetParameters() + np.random.default_rng(count).uniform(-0.2, 0.2, count)
    )
    fixed = transform.GetFixedParameters()
    transform.SetFixedParameters([*(1.5, -4.0, 2.5)[: min(len(fixed), transform.GetDimension())], *fixed[3:]])
    return transform


def euler_zyx():
    transform = sitk.Euler3DTransform()
    transform.SetComputeZYX(True)
    return transform


KINDS = {
    "affine": lambda: sitk.AffineTransform(3),
    "euler": sitk.Euler3DTransform,
    "euler_zyx": euler_zyx,
    "versor": sitk.VersorTransform,
    "versor_rigid": sitk.VersorRigid3DTransform,
    "quaternion": lambda: sitk.Transform(3, sitk.sitkQuaternionRigid),
    "similarity": sitk.Similarity3DTransform,
    "scale": lambda: sitk.ScaleTransform(3),
    "scale_versor": sitk.ScaleVersor3DTransform,
    "scale_skew_versor": sitk.ScaleSkewVersor3DTransform,
    "compose_scale_skew_versor": sitk.ComposeScaleSkewVersor3DTransform,
    "translation": lambda: sitk.TranslationTransform(3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_itk_transform(volfilter, tmp_path, moving, fixed, kind):
    transform = stirred(KINDS[kind]())
    for name in ("t.tfm", "t.mat"):
        sitk.WriteTransform(transform, tmp_path / name)
        volfilter("moving.mha", "transform", name, "--like", "fixed.mha", "--fill", -7, "-o", "out.mha")
        assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, fixed, transform, sitk.sitkLinear, -7))


@pytest.mark.parametrize(
    "transform",
    [sitk.AffineTransform(2), sitk.Euler2DTransform(), sitk.Similarity2DTransform(), sitk.ScaleTransform(2)],
    ids=lambda transform: transform.GetName(),
)
def test_transforms_of_an_image(volfilter, tmp_path, transform):
    image = sitk.GetImageFromArray(noise(20, 30))
    image.SetSpacing((0.7, 1.3))
    sitk.WriteImage(image, tmp_path / "in.mha")
    sitk.WriteTransform(stirred(transform), tmp_path / "t.txt")
    volfilter("in.mha", "transform", "t.txt", "-o", "out.mha")
    result = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.mha")).squeeze()
    np.testing.assert_allclose(result, sitk.GetArrayFromImage(sitk.Resample(image, transform)), atol=0.01)


def test_a_composite_as_an_editor_saves_it_and_its_inverse(volfilter, tmp_path, moving):
    parts = [stirred(KINDS[kind]()) for kind in ("euler", "affine", "translation")]
    sitk.WriteTransform(sitk.CompositeTransform(parts), tmp_path / "t.tfm")
    text = (tmp_path / "t.tfm").read_text().replace("\n", "\r\n\r\n").replace("Parameters", "PARAMETERS")
    (tmp_path / "T.TFM").write_bytes(text.encode("utf-8-sig"))
    volfilter("moving.mha", "transform", "T.TFM", "-o", "out.mha")
    assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, sitk.CompositeTransform(parts)))
    volfilter("moving.mha", "transform", "T.TFM", "--inverse", "-o", "out.mha")
    assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, sitk.CompositeTransform(parts).GetInverse()))


def test_an_ants_matrix_of_floats(volfilter, tmp_path, moving):
    transform = stirred(sitk.AffineTransform(3))
    vectors = {
        "AffineTransform_float_3_3": transform.GetParameters(),
        "fixed": transform.GetFixedParameters(),
    }
    columns = {name: np.float32(values)[:, None] for name, values in vectors.items()}
    scipy.io.savemat(tmp_path / "0GenericAffine.mat", columns, format="4")
    transform.SetParameters(columns["AffineTransform_float_3_3"].ravel().tolist())
    volfilter("moving.mha", "transform", "0GenericAffine.mat", "-o", "out.mha")
    assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, transform))


def index_to_lps(image):
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    matrix[:3, 3] = image.GetOrigin()
    return matrix


def lps_to_flirt(image):
    scaled = np.diag([*image.GetSpacing(), 1])
    if np.linalg.det(index_to_lps(image)) > 0:
        scaled[0] = [-scaled[0, 0], 0, 0, scaled[0, 0] * (image.GetWidth() - 1)]
    return scaled @ np.linalg.inv(index_to_lps(image))


@pytest.mark.parametrize("convention", ["ras", "itk", "fsl"])
def test_bare_matrices(volfilter, tmp_path, moving, fixed, convention):
    fixed = sitk.Flip(fixed, [False, True, False])  # left-handed, unlike the other
    sitk.WriteImage(fixed, tmp_path / "fixed.mha")
    lps = np.eye(4)
    lps[:3] += np.random.default_rng(1).uniform(-0.2, 0.2, (3, 4))
    flip = np.diag([-1, -1, 1, 1])
    flirt = lps_to_flirt(fixed) @ np.linalg.inv(lps_to_flirt(moving) @ lps)
    matrix = {"itk": lps, "ras": flip @ lps @ flip, "fsl": flirt}[convention]
    expected = sitk.Resample(moving, fixed, sitk.AffineTransform(lps[:3, :3].ravel(), lps[:3, 3]))
    words = ["moving.mha", "transform", "m.mat", "--like", "fixed.mha", "-o", "out.mha"]
    for saved, more in ((matrix, []), (np.linalg.inv(matrix), ["--inverse"])):
        np.savetxt(tmp_path / "m.mat", saved)
        volfilter(*words[:5], "--convention", convention, *more, *words[5:])
        assert_agrees(tmp_path / "out.mha", expected)
    assert "--convention" in volfilter(*words, status=2).stderr


def test_transform_files_that_cannot_be_used(volfilter, tmp_path, moving):
    for name in ("whole.tfm", "whole.mat"):
        sitk.WriteTransform(stirred(sitk.AffineTransform(3)), tmp_path / name)
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name.replace("whole", "half")).write_bytes(whole[: len(whole) // 2])
    (tmp_path / "short.txt").write_text("1 0 0\n0 1 0\n0 0 1\n")
    (tmp_path / "turned.txt").write_text("1 0 0 0\n0 1 0 0\n0 0 1 0\n5 6 7 1\n")
    for name, words in {
        "half.tfm": "cut short",
        "half.mat": "cut short",
        "short.txt": "9 numbers",
        "turned.txt": "0 0 0 1",
        "moving.mha": "neither",
        "missing.tfm": "No such file",
    }.items():
        message = volfilter("moving.mha", "transform", name, "-o", "out.mha", status=1).stderr
        assert name in message and words in message


@pytest.mark.parametrize(
    ("name", "interpolator", "labels"),
    [
        ("cubic", sitk.sitkBSpline, False),
        ("nearest", sitk.sitkNearestNeighbor, True),
        ("label", sitk.sitkLabelLinear, True),
    ],
)
def test_interpolations(volfilter, tmp_path, moving, fixed, name, interpolator, labels):
    image = sitk.Cast(sitk.Abs(moving) / 250, sitk.sitkUInt8) * 50 if labels else moving
    sitk.WriteImage(image, tmp_path / "in.mha")
    volfilter("in.mha", "resample", "--like", "fixed.mha", "--interpolation", name, "-o", "out.mha")
    assert_agrees(tmp_path / "out.mha", sitk.Resample(image, fixed, interpolator=interpolator))


@pytest.mark.parametrize("name", ["field.nii.gz", "field.nrrd", "field.mha"])
def test_a_field_on_a_grid_of_its_own(volfilter, tmp_path, moving, fixed, name):
    vectors = noise(7, 8, 9, 3).astype(np.float64) / 400
    sitk.WriteImage(placed(vectors, (3.1, 2.9, 3.3), (0.3, 0.1, -0.2), True), tmp_path / name, True)
    transform = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / name))
    volfilter("moving.mha", "warp", name, "--like", "fixed.mha", "-o", "out.mha")
    # NIfTI holds its geometry as floats, which ITK reads a little otherwise.
    assert_agrees(
        tmp_path / "out.mha", sitk.Resample(moving, fixed, transform), 0.05 if "nii" in name else 0.01
    )


def test_a_field_for_an_image(volfilter, tmp_path):
    image = sitk.GetImageFromArray(noise(20, 30))
    field = sitk.GetImageFromArray(noise(8, 9, 2).astype(np.float64) / 400, isVector=True)
    field.SetSpacing((3.1, 2.3))
    sitk.WriteImage(image, tmp_path / "in.mha")
    sitk.WriteImage(field, tmp_path / "field.mha")
    volfilter("in.mha", "warp", "field.mha", "-o", "out.mha")
    expected = sitk.GetArrayFromImage(sitk.Resample(image, sitk.DisplacementFieldTransform(field)))
    result = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.mha")).squeeze()
    np.testing.assert_allclose(result, expected, atol=0.01)


def test_a_nifti_field_whose_intent_says_ras(volfilter, tmp_path, moving):
    affine = np.diag([100.0, 100, 100, 1])
    field = nibabel.Nifti1Image(
        np.float32([1.3, -0.7, 2.1]).reshape(1, 1, 1, 1, 3).repeat(2, 0).repeat(2, 1).repeat(2, 2), affine
    )
    field.header.set_intent("displacement vector")
    nibabel.save(field, tmp_path / "field.nii")
    volfilter("moving.mha", "warp", "field.nii", "-o", "out.mha")
    assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, sitk.TranslationTransform(3, (-1.3, 0.7, 2.1))))


def test_antialiasing_smooths_only_the_axes_that_shrink(volfilter, tmp_path, moving):
    volfilter("moving.mha", "resample", "2.7x2.2x1mm", "--antialias", "-o", "out.mha")
    smooth = sitk.GetImageFromArray(
        scipy.ndimage.gaussian_filter(sitk.GetArrayFromImage(moving), (0, 0.5, 1), mode="nearest")
    )
    smooth.CopyInformation(moving)
    assert_agrees(
        tmp_path / "out.mha", sitk.Resample(smooth, placed(noise(30, 11, 9), (2.7, 2.2, 1), (0.2, -0.3, 0.4)))
    )


def test_rotating_about_an_index_axis(volfilter, tmp_path, moving):
    volfilter("moving.mha", "rotate", "-25deg", "--axis", "y", "-o", "out.mha")
    back = sitk.VersorTransform(moving.GetDirection()[1::3], np.radians(25), CENTRE)
    assert_agrees(tmp_path / "out.mha", sitk.Resample(moving, back))


def test_cropping_and_reorienting_a_compressed_series(volfilter, tmp_path):
    affine = np.array([[0.1, 0, -2, 4], [-1, 0.2, 0, 5], [0, 1.5, 0.3, 6], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(noise(9, 8, 7, 2), affine)
    nibabel.save(image, tmp_path / "in.nii.gz")
    volfilter("in.nii.gz", "crop", "-6:,:,2:-1", "reorient", "RAS", "-o", "out.nii.gz")
    expected = nibabel.as_closest_canonical(image.slicer[-6:, :, 2:-1])
    result = nibabel.load(tmp_path / "out.nii.gz")
    np.testing.assert_array_equal(result.get_fdata(), expected.get_fdata())
    np.testing.assert_allclose(result.affine, expected.affine, atol=1e-5)
