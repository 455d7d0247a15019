"""Makes the files that SimpleITK cannot write, as their own makers do."""

import struct

import numpy as np
import SimpleITK as sitk
import tifffile
from flat_support import LPS, OBLIQUE
from scipy.io import netcdf_file


def itk_image(array, affine=OBLIQUE, channels=False):
    """Of an array that is indexed x, y, z, and then time or channel."""
    image = sitk.GetImageFromArray(np.moveaxis(array, -1, 0).T if channels else array.T, isVector=channels)
    n = image.GetDimension()
    k = min(n, 3)
    lps = LPS @ affine
    axes, origin = np.eye(n) * 2.5, np.zeros(n)
    axes[:k, :k], origin[:k] = lps[:k, :k], lps[:k, 3]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing)
    image.SetDirection((axes / spacing).ravel())
    image.SetOrigin(origin)
    return image


def save_minc1(path, stored, axes, seed=2):
    """`axes` are name, start, step and cosines, slowest first. Each slice has a scaling of its own."""
    with netcdf_file(path, "w") as file:
        names = [axis[0] for axis in axes]
        for (name, start, step, cosines), size in zip(axes, stored.shape, strict=True):
            file.createDimension(name, size)
            axis = file.createVariable(name, "i", ())
            axis.spacing, axis.start, axis.step = b"regular__", np.float64(start), np.float64(step)
            if cosines:
                axis.direction_cosines = np.array(cosines, float)
        low = np.random.default_rng(seed).uniform(-50, 0, stored.shape[:-2])
        file.createVariable("image-min", "d", names[:-2])[:] = low
        file.createVariable("image-max", "d", names[:-2])[:] = 100 - low
        image = file.createVariable("image", "h", names)
        image[:] = stored
        image.signtype, image.valid_range = b"signed__", np.array([0.0, 4095])
        image.dimorder = ",".join(names).encode()


def save_biorad(path, array, notes):
    header = bytearray(76)
    struct.pack_into("<3H4xIH", header, 0, *array.shape, 1, array.itemsize == 1)
    struct.pack_into("<H8xHf", header, 54, 12345, 60, 1.0)
    chain = [struct.pack("<hI5h80s", -1, note != notes[-1], 0, 0, 20, 0, 0, note.encode()) for note in notes]
    path.write_bytes(header + array.T.tobytes() + b"".join(chain))


def save_lsm(path, array, metres, seconds):
    """Of x, y, z, time, channel: a page of planes for each slice, and a thumbnail after each."""
    x, y, z, times, channels = array.shape
    record = bytearray(500)
    struct.pack_into("<I9i3d", record, 0, 0x0400494C, 500, x, y, z, channels, times, 2, 2, 2, *metres)
    struct.pack_into("<H", record, 88, 6)
    struct.pack_into("<d", record, 112, seconds)
    tags = [(34412, "B", 500, bytes(record), True)]
    with tifffile.TiffWriter(path) as file:
        for page in array.transpose(3, 2, 4, 1, 0).reshape(-1, channels, y, x):
            plain = {"planarconfig": "separate", "photometric": "minisblack", "metadata": None}
            file.write(page, extratags=tags, **plain)
            file.write(np.zeros((3, 2, 2), "uint8"), subfiletype=1, **plain)
            tags = []
    # Zeiss calls any number of channels RGB.
    grey, rgb = (struct.pack("<HHII", 262, 3, 1, kind) for kind in (1, 2))
    assert grey in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(grey, rgb))


def save_bruker(folder, array, affine, slope=0.5):
    """Slices of x, y, z, echo. The echoes of a slice adjoin, and positions are those of corners."""
    x, y, z, echoes = array.shape
    lps = LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    along, down = (lps[:3, :2] / spacing[:2]).T
    corners = [(lps @ [-0.5, -0.5, k, 1])[:3] for k in range(z)]

    def listed(values):
        return f"( {np.size(values)} )\n" + " ".join(map(str, np.ravel(values)))

    parameters = {
        "CoreFrameCount": z * echoes,
        "CoreDim": 2,
        "CoreSize": listed([x, y]),
        "CoreExtent": listed(spacing[:2] * [x, y]),
        "CoreFrameThickness": listed([1]),
        "CoreOrientation": listed([[along, down, np.cross(along, down)]] * z),
        "CorePosition": listed(corners),
        "CoreDataOffs": listed([0] * z * echoes),
        "CoreDataSlope": listed([slope] * z * echoes),
        "CoreWordType": "_16BIT_SGN_INT",
        "CoreByteOrder": "littleEndian",
        "FGOrderDesc": f"( 2 )\n({echoes}, <FG_ECHO>, <>, 0, 1) ({z}, <FG_SLICE>, <>, 1, 2)",
        "AcqRepetitionTime": listed([1500]),
    }
    start = (
        "##TITLE=Parameter List\n##JCAMPDX=4.24\n##DATATYPE=Values\n##ORIGIN=x\n##OWNER=y\n" + "$$ z\n" * 3
    )
    folder.mkdir()
    lines = "".join(f"##$Visu{name}={value}\n" for name, value in parameters.items())
    (folder / "visu_pars").write_text(start + lines + "##END=\n")
    (folder / "2dseq").write_bytes(array.transpose(2, 3, 1, 0).astype("<i2").tobytes())


def assert_refused(done, *parts):
    """With our one line, and nothing from any library."""
    assert done.stdout == "" and done.stderr.startswith("volfilter: ") and done.stderr.count("\n") == 1, (
        done.stderr
    )
    for part in parts:
        assert part in done.stderr
