# Each way to install without a compiler. scripts/check-bare runs this in a home folder that holds the packages.
set -euo pipefail
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
if command -v cc ld || [ -e /etc/OpenCL ] || [ "$(id -u)" = 0 ]; then echo "This is no bare system." && exit 1; fi
wheel=$(echo "$PWD"/volfilter-*-cp311-*.whl)

# works WAY PLATFORM: with the command and the Python on the path
works() (
    mkdir "work-$1" && cd "work-$1"
    volfilter devices | grep "driver .*$2" >/dev/null
    volfilter ../phantom.nii.gz median 1vox gaussian 1.5mm -o smooth.nii
    volfilter smooth.nii -o smooth.dcm
    volfilter smooth.dcm -o smooth.mnc
    volfilter smooth.dcm -o smooth.h5
    python3 - <<'END'
import ctypes, itertools, numpy as np, volfilter

def environment():
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    return set(itertools.takewhile(bool, entries)) - {b"HWLOC_PLUGINS_PATH=/dev/null"}  # POCL sets it

before = environment()
head = volfilter.read("../phantom.nii.gz")
smooth = volfilter.gaussian(volfilter.median(head, radius=1), sigma="1.5mm")
assert 0 < smooth.array.std() < head.array.std()
volfilter.write(smooth, "module.dcm")
for name in ("smooth.nii", "smooth.dcm", "module.dcm", "smooth.mnc", "smooth.h5"):
    # Some formats store the axes in another direction.
    found = volfilter.resample(name, like=smooth, interpolation="nearest")
    np.testing.assert_array_equal(found.array, smooth.array, name)
assert environment() == before
END
    cmp smooth.nii ../work-venv/smooth.nii
    echo "A new user: $1"
)

# The command that the error for a missing driver gives.
remedy() {
    { volfilter phantom.nii.gz median 1vox -o never.nii 2>&1 || true; } | sed -n 's/^    //p'
}

(
    python3 -m venv venv && source venv/bin/activate
    pip install "${wheel}[cpu]"
    works venv Intel
    pip uninstall --yes intel-opencl-rt
    eval "$(remedy)"
    works venv-mended Intel
    rm -r venv
)
(
    export PIP_BREAK_SYSTEM_PACKAGES=1 PATH=$HOME/.local/bin:$PATH  # Debian asks for this even with --user
    pip install --user "$wheel"
    eval "$(remedy)"
    works user Intel
    rm -r .local
)
(
    export PYTHONPATH=$HOME/target PATH="$HOME/target/bin:$PATH"
    pip install --target "$PYTHONPATH" "${wheel}[cpu]"
    eval "$(remedy)"
    works target Intel
    mv target "a space" && PYTHONPATH="$HOME/a space" PATH="$HOME/a space/bin:$PATH"
    eval "$(remedy)"
    works space Intel
    rm -r "a space" .local
)
(
    # Not activated, as when a scheduler or a notebook starts it.
    ./micromamba create --yes --quiet --prefix "$PWD/conda" -c "$PWD/channel" -c conda-forge volfilter
    mkdir links && ln -s "$PWD"/conda/bin/{volfilter,python3} links
    PATH=$PWD/links:$PATH works conda "Portable Computing Language"
)
(
    ./micromamba create --yes --quiet --prefix "$PWD/mixed" -c conda-forge "python>=3.13" pip
    export PATH=$PWD/mixed/bin:$PATH
    pip install volfilter-*-abi3-*.whl
    conda() { ./micromamba "$@" --yes --quiet --prefix "$PWD/mixed"; }
    eval "$(remedy)"
    works wheel-in-conda "Portable Computing Language"
)
