"""Every kind of ITK's transform files, against SimpleITK's Resample."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import LPS, load_itk
from itk_support import assert_refused, itk_image

MOVING = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, -0.3, 0.4) * [0.9, 1.1, 2.3], [-9, -14, -11])
FIXED = nib.affines.from_matvec(nib.eulerangles.euler2mat(-0.1, 0.2, 0.1) * [1.2, 1.4, 1.7], [-12, -9, -8])
NO_MODULE = {"VOLFILTER_ITK_MODULE": "missing"}


def noise(*shape, size=1.0):
    return np.random.default_rng(0).uniform(-size, size, shape)


def spline(n=3, order=3):
    transform = sitk.BSplineTransform(n, order)
    transform.SetTransformDomainOrigin([-10.3] * n)
    transform.SetTransformDomainPhysicalDimensions([25] * n)
    transform.SetTransformDomainMeshSize([3, 2, 4][:n])
    transform.SetParameters(noise(transform.GetNumberOfParameters(), size=4))
    return transform


def field():
    grid = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.3, 0, 0.1) * 4, [-13, -15, -12])
    return sitk.DisplacementFieldTransform(itk_image(noise(6, 7, 8, 3, size=2), grid, channels=True))


def rigid():
    return sitk.Euler3DTransform((1, 2, 3), 0.3, -0.2, 0.5, (2, -1, 1))


def affine():
    return sitk.AffineTransform((np.eye(3) + noise(3, 3, size=0.2)).ravel(), (1, 2, -1), (3, 0, 1))


KINDS = {
    "rigid": rigid,
    "matrices": lambda: sitk.CompositeTransform([rigid(), affine()]),
    "spline": spline,
    "field": field,
    "ants": lambda: sitk.CompositeTransform([affine(), field()]),
    "chain": lambda: sitk.CompositeTransform([spline(), rigid(), field(), affine()]),
}


def save_pair(folder, ending="mha", shape=(27, 22, 13)):
    moving = itk_image(noise(*shape, size=1000).astype("float32"), MOVING)
    fixed = itk_image(np.zeros((20, 18, 12)[: len(shape)], "uint8"), FIXED)
    sitk.WriteImage(moving, folder / f"moving.{ending}")
    sitk.WriteImage(fixed, folder / f"fixed.{ending}")
    return moving, fixed


def assert_as_simpleitk(
    volfilter, folder, name, *words, ending="mha", shape=(27, 22, 13), transform=None, **options
):
    moving, fixed = save_pair(folder, ending, shape)
    volfilter(
        f"moving.{ending}", "transform", name, "--like", f"fixed.{ending}", *words, "-o", "out.mha", **options
    )
    expected = sitk.GetArrayFromImage(
        sitk.Resample(moving, fixed, transform or sitk.ReadTransform(folder / name))
    )
    assert np.count_nonzero(expected) > expected.size / 10
    np.testing.assert_allclose(load_itk(folder / "out.mha")[0].squeeze(), expected.T, atol=0.05)


@pytest.mark.parametrize(
    "kind, ending",
    [
        *((kind, "h5") for kind in KINDS),
        *((kind, "tfm") for kind in ("spline", "chain")),
        *((kind, "mat") for kind in ("spline", "field")),
        *((kind, "xfm") for kind in ("rigid", "ants")),
    ],
)
def test_each_kind_in_each_file(volfilter, tmp_path, kind, ending):
    sitk.WriteTransform(KINDS[kind](), tmp_path / f"t.{ending}")
    assert_as_simpleitk(volfilter, tmp_path, f"t.{ending}", transform=KINDS[kind]())


def test_a_spline_of_a_plane(volfilter, tmp_path):
    sitk.WriteTransform(
        sitk.CompositeTransform([sitk.Euler2DTransform((0, 0), 0.2), spline(2)]), tmp_path / "t.h5"
    )
    assert_as_simpleitk(volfilter, tmp_path, "t.h5", shape=(27, 22))


@pytest.mark.parametrize("n, order, ending", [(3, 1, "mat"), (3, 2, "h5"), (2, 1, "h5"), (2, 2, "tfm")])
def test_splines_of_lower_orders(volfilter, tmp_path, n, order, ending):
    sitk.WriteTransform(spline(n, order), tmp_path / f"t.{ending}")
    assert_as_simpleitk(
        volfilter, tmp_path, f"t.{ending}", shape=(27, 22, 13)[:n], transform=spline(n, order)
    )


@pytest.mark.parametrize("name", ["t.h5", "t.tfm"])
def test_an_unknown_kind_is_named_briefly(volfilter, tmp_path, name):
    save_pair(tmp_path)
    sitk.WriteTransform(spline(order=0), tmp_path / name)
    error = volfilter("moving.mha", "transform", name, "-o", "out.mha", status=1).stderr
    assert "BSplineTransform_double_3_3_0" in error and "order 1, 2 or 3" in error and len(error) < 250


def test_text_as_an_editor_saves_it_with_floats(volfilter, tmp_path):
    sitk.WriteTransform(spline(), tmp_path / "t.tfm")
    text = (tmp_path / "t.tfm").read_text().replace("double", "float")
    (tmp_path / "t.tfm").write_text("\ufeff" + text, newline="\r\n")
    assert_as_simpleitk(volfilter, tmp_path, "t.tfm", transform=spline())


def test_a_rare_linear_kind_and_its_inverse(volfilter, tmp_path):
    (tmp_path / "t.tfm").write_text(
        "#Insight Transform File V1.0\nTransform: CenteredEuler3DTransform_double_3_3\n"
        "Parameters: 0.3 -0.2 0.5 1 2 3 2 -1 1\nFixedParameters: 1 2 3 0\n"
    )
    assert_as_simpleitk(volfilter, tmp_path, "t.tfm", transform=rigid())
    assert_as_simpleitk(volfilter, tmp_path, "t.tfm", "--inverse", transform=rigid().GetInverse())


@pytest.mark.parametrize("name", ["t.tfm", "t.mat", "t.xfm"])
def test_the_common_files_need_no_module(volfilter, tmp_path, name):
    transform = affine() if name == "t.mat" else KINDS["matrices"]()
    sitk.WriteTransform(transform, tmp_path / name)
    assert_as_simpleitk(volfilter, tmp_path, name, transform=transform, env=NO_MODULE)


def test_minc_volumes_lie_where_itk_saw_them(volfilter, tmp_path):
    sitk.WriteTransform(KINDS["ants"](), tmp_path / "t.xfm")
    assert_as_simpleitk(volfilter, tmp_path, "t.xfm", ending="mnc", transform=KINDS["ants"]())
    moving, fixed = save_pair(tmp_path, "mnc")
    sitk.WriteImage(field().GetDisplacementField(), tmp_path / "field.mnc")
    volfilter("moving.mnc", "warp", "field.mnc", "--like", "fixed.mnc", "-o", "out.mnc")
    expected = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, field())).T
    np.testing.assert_allclose(load_itk(tmp_path / "out.mnc")[0], expected, atol=0.05)


def test_a_field_warps_alike_after_conversion_to_minc(volfilter, tmp_path):
    moving, _ = save_pair(tmp_path)
    sitk.WriteImage(field().GetDisplacementField(), tmp_path / "field.mha")
    volfilter("field.mha", "--content", "vectors", "-o", "field.mnc")
    volfilter("moving.mha", "-o", "moving.mnc")
    for name in "moving.mha", "moving.mnc":
        volfilter(name, "warp", "field.mnc", "-o", "out.mha")
        expected = sitk.GetArrayFromImage(sitk.Resample(moving, field())).T
        np.testing.assert_allclose(load_itk(tmp_path / "out.mha")[0], expected, atol=0.05)


def test_a_transform_from_mincs_own_tools(volfilter, tmp_path):
    """It shifts the contents by (1, 2, 3) in RAS, and then halves x."""
    (tmp_path / "t.xfm").write_text(
        "MNI Transform File\n% made by; xfmconcat\n\nTransform_Type = Linear;\n"
        "Linear_Transform =\n 1 0 0 1\n 0 1 0 2\n 0 0 1 3;\nTransform_Type = Linear;\nInvert_Flag = True;\n"
        "Linear_Transform =\n 2 0 0 0\n 0 1 0 0\n 0 0 1 0;\n"
    )
    back = LPS @ np.linalg.inv(np.diag([0.5, 1, 1, 1]) @ nib.affines.from_matvec(np.eye(3), [1, 2, 3])) @ LPS
    expected = sitk.AffineTransform(back[:3, :3].ravel(), back[:3, 3])
    assert_as_simpleitk(volfilter, tmp_path, "t.xfm", "--convention", "ras", "--inverse", transform=expected)
    assert_as_simpleitk(volfilter, tmp_path, "t.xfm", "--convention", "itk")
    assert "mincresample" in volfilter("moving.mha", "transform", "t.xfm", "-o", "out.mha", status=2).stderr


def test_the_budget_changes_nothing(volfilter, tmp_path):
    """The field has several slabs."""
    save_pair(tmp_path)
    sitk.WriteTransform(KINDS["ants"](), tmp_path / "t.h5")
    fixed = itk_image(np.zeros((96, 96, 80), "uint8"), FIXED @ np.diag([0.2, 0.2, 0.15, 1]))
    sitk.WriteImage(fixed, tmp_path / "fine.mha")
    words = ["moving.mha", "transform", "t.h5", "--like", "fine.mha", "-o"]
    volfilter(*words, "whole.mha")
    volfilter(*words, "bricks.mha", "--memory", "40MiB")
    assert (tmp_path / "whole.mha").read_bytes() == (tmp_path / "bricks.mha").read_bytes()
    expected = sitk.GetArrayFromImage(
        sitk.Resample(sitk.ReadImage(tmp_path / "moving.mha"), fixed, KINDS["ants"]())
    )
    # A point may lie so near the input's edge that floats put it on the other side.
    assert np.count_nonzero(abs(load_itk(tmp_path / "whole.mha")[0] - expected.T) > 0.05) < 5


def test_vectors_are_turned_by_all_parts(volfilter, tmp_path):
    """The field is a linear map too, so the turn is known."""
    _, fixed = save_pair(tmp_path)
    wide = nib.affines.from_matvec(np.eye(3) * 40, [-80] * 3)
    grid = itk_image(np.zeros((5, 5, 5)), wide)
    vectors = sitk.TransformToDisplacementField(
        affine(),
        sitk.sitkVectorFloat64,
        grid.GetSize(),
        grid.GetOrigin(),
        grid.GetSpacing(),
        grid.GetDirection(),
    )
    sitk.WriteTransform(
        sitk.CompositeTransform([rigid(), sitk.DisplacementFieldTransform(vectors)]), tmp_path / "t.h5"
    )
    sitk.WriteImage(
        itk_image(np.full((5, 5, 5, 3), [1, 2, 3], "float32"), wide, channels=True), tmp_path / "in.mha"
    )
    volfilter("in.mha", "--content", "vectors", "transform", "t.h5", "--like", "fixed.mha", "-o", "out.mha")
    backwards = np.reshape(rigid().GetMatrix(), (3, 3)) @ np.reshape(affine().GetMatrix(), (3, 3))
    expected = np.broadcast_to(np.linalg.solve(backwards, [1, 2, 3]), (*fixed.GetSize(), 3))
    np.testing.assert_allclose(load_itk(tmp_path / "out.mha")[0], expected, atol=1e-4)


def test_what_cannot_be_applied(volfilter, tmp_path):
    save_pair(tmp_path)

    def refused(name, *parts, words=(), status=1, **options):
        assert_refused(
            volfilter("moving.mha", "transform", name, *words, "-o", "out.mha", status=status, **options),
            *parts,
        )

    for name in "t.h5", "t.tfm", "t.mat", "t.xfm":
        sitk.WriteTransform(field() if name == "t.mat" else KINDS["ants"](), tmp_path / name)
        refused(name, name, "not linear", words=["--inverse"], status=2)
        refused(name, name, "ITK module", env=NO_MODULE)
        whole = (tmp_path / name).read_bytes()
        for kept in len(whole) // 2, len(whole) - 30:
            (tmp_path / ("cut" + name)).write_bytes(whole[:kept])
            refused("cut" + name, name)
    done = volfilter("moving.mha", "transform", "t.xfm", "-o", "t_grid_0.mnc", status=2)
    assert "--force" in done.stderr

    text = (tmp_path / "t.tfm").read_text()
    for kind, said in ("ConstantVelocityField", "displacement field"), ("Magic", "does not know"):
        (tmp_path / "odd.tfm").write_text(text.replace("DisplacementField", kind))
        refused("odd.tfm", kind, said)
    (tmp_path / "odd.xfm").write_text((tmp_path / "t.xfm").read_text().replace("t_grid", "../t_grid"))
    refused("odd.xfm", "outside")
    (tmp_path / "t_grid_0.mnc").unlink()
    refused("t.xfm", "missing")
    sitk.WriteTransform(KINDS["ants"](), tmp_path / "hollow.mat")
    refused("hollow.mat", ".h5")
    broken = spline()
    broken.SetParameters([np.nan, *broken.GetParameters()[1:]])
    sitk.WriteTransform(broken, tmp_path / "nan.h5")
    refused("nan.h5", "not finite")
    sitk.WriteImage(sitk.Image(2, 2, sitk.sitkUInt8), tmp_path / "image.h5")
    refused("image.h5", "TransformGroup")
