"""Makes a wheel carry what it needs of this Debian system, and prints its new name.

    scripts/repair_wheel.py WHEEL FOLDER

auditwheel copies the libraries. This adds DCMTK's dictionary and the licences, and cuts off what is unused.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

LEFT_OUT = ("libxml2.", "libcurl.", "libcurl-gnutls.", "libcrypto.", "libjbig.")
"""Debian's DCMTK, HDF5 and netCDF link the first four for XML and for files on the web. With ICU, Kerberos
and two kinds of TLS behind them, they are 55 MB. The last is libtiff's for faxes, and is under the GPL."""

PERMITTED = """
    bzip2 c-blosc charls dcmtk fmtlib gdcm hdf5 insighttoolkit5 lerc libaec libdeflate libisal libjpeg-turbo
    libminc libpng1.6 libwebp libzstd lz4 netcdf nifticlib ocl-icd openjpeg2 pugixml snappy tiff xxhash
    xz-utils
""".split()
"""The source packages whose libraries may be carried. Each asks for no more than its notice."""

COMPILED_IN = "libcli11-dev libeigen3-dev libvkfft-dev nlohmann-json3-dev opencl-clhpp-headers".split()
"""Libraries of headers alone."""


def run(*words: str | Path, **variables: str) -> str:
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{words[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", "--dest", folder, wheel)
    return next(folder.iterdir())


def symbols(library: Path, kind: str) -> set[tuple[str, str]]:
    """Each with its version, which may be empty."""
    names = run("nm", "--dynamic", "--just-symbols", f"--{kind}-only", library).split()
    return {(name.split("@")[0], name.partition("@")[2].lstrip("@")) for name in names}


def make_stand_ins(programs: list[Path], folder: Path) -> None:
    """Small libraries in the place of LEFT_OUT. Any function that left_out.cpp lacks ends the process."""
    found = {name: Path(path) for name, path in re.findall(r"(\S+) => (/\S+)", run("ldd", *programs))}
    users = [path for name, path in found.items() if not name.startswith(LEFT_OUT)]
    wanted = set().union(*(symbols(path, "undefined") for path in users))
    unversioned = {name for name, version in wanted if not version}
    folder.mkdir()
    for soname, path in found.items():
        if not soname.startswith(LEFT_OUT):
            continue
        used = sorted(one for one in symbols(path, "defined") if one in wanted or one[0] in unversioned)
        versions = sorted({version for _, version in used if version})
        # Those without a version share a node with the rest, since only one node can hide the others' names.
        nodes = {version: [name for name, its in used if its == version] for version in versions}
        nodes.setdefault(next(iter(nodes), ""), []).extend(name for name, version in used if not version)
        script = "".join(
            f"{node} {{ global: {'; '.join(names)}; local: *; }};\n" for node, names in nodes.items()
        )
        (folder / "versions").write_text(script)
        traps = "".join(f"__attribute__((weak)) void {name}() {{ __builtin_trap(); }}\n" for name, _ in used)
        (folder / "traps.cpp").write_text(f'extern "C" {{\n{traps}}}\n')
        library = folder / soname.replace("lib", "libwithout-", 1)
        link = f"-Wl,-soname,{soname},--version-script,{folder / 'versions'}"
        sources = (ROOT / "python/wheel/left_out.cpp", folder / "traps.cpp")
        run("c++", "-shared", "-fPIC", "-nostdlib", "-s", link, "-o", library, *sources)
        (folder / soname).symlink_to(library)


def add_dictionary(tree: Path) -> None:
    """lib/io/dicom/dataset/parser.cpp looks for it."""
    settings = Path("/usr/include/dcmtk/config/osconfig.h").read_text()
    for paths in re.findall(r'^#define DCM_DICT_DEFAULT_PATH "(.+)"', settings, re.MULTILINE):
        parts = [Path(path).read_bytes() for path in paths.split(":")]
        (tree / "volfilter/dcmtk.dic").write_bytes(b"\n".join(parts))


def carried_packages(tree: Path) -> set[str]:
    """auditwheel's own list misses those that dpkg knows under /lib, and not /usr/lib."""
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", one.name) for one in (tree / "volfilter.libs").iterdir()]
    patterns = [f"*/{name}" for name in names if not name.startswith("libwithout-")]
    owners = [line.split(": ") for line in run("dpkg-query", "--search", *patterns).splitlines()]
    return {package.split(":")[0] for package, path in owners if path.startswith(("/lib/", "/usr/lib/"))}


def add_licences(tree: Path) -> None:
    packages = carried_packages(tree)
    folder = next(tree.glob("*.dist-info")) / "licenses/bundled"
    folder.mkdir()
    for package in sorted(packages) + COMPILED_IN:
        source, version = run(
            "dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package
        ).split()
        if package in packages and source not in PERMITTED:
            sys.exit(f"It would carry {package}. Read its licence, and add {source} to PERMITTED.")
        notice = Path("/usr/share/doc", package, "copyright").read_text()
        origin = (
            f"{source} {version} of Debian, whose source is at https://snapshot.debian.org/package/{source}/"
        )
        (folder / f"{source}.txt").write_text(f"{origin}\n\n{notice}")
        for common in Path("/usr/share/common-licenses").iterdir():
            if re.search(rf"{re.escape(str(common))}(?![-.]?\w)", notice):
                shutil.copy(common, folder)
    site = Path(sysconfig.get_path("purelib"))
    shutil.copy(next(site.glob("nanobind-*.dist-info/licenses/LICENSE")), folder / "nanobind.txt")
    header = (site / "nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    (folder / "robin-map.txt").write_text(header[: header.index("#ifndef")])


def repair(wheel: Path, folder: Path, work: Path) -> Path:
    package = unpack(wheel, work / "plain") / "volfilter"
    if not (package / "volfilter-itk").exists():
        sys.exit("The ITK module was not built.")
    make_stand_ins([*package.glob("_core*.so"), package / "volfilter-itk"], work / "stand-ins")
    options = ("--zip-compression-level", "0", "--wheel-dir", work / "repaired")
    run("auditwheel", "repair", *options, wheel, LD_LIBRARY_PATH=str(work / "stand-ins"))
    repaired = next((work / "repaired").iterdir())
    tree = unpack(repaired, work / "whole")
    add_dictionary(tree)
    add_licences(tree)
    (work / "packed").mkdir()
    run("wheel", "pack", "--dest-dir", work / "packed", tree)
    packed = next((work / "packed").iterdir())
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(packed, folder / packed.name))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(repair(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary)))
