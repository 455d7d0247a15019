# What the scripts share. All that it prints goes to standard error, which leaves standard output to results.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

# Debian 12's names for what the library and the command need.
build_packages=(
    g++ cmake ninja-build pkgconf ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd
    libfmt-dev libxxhash-dev libvkfft-dev libeigen3-dev libcli11-dev nlohmann-json3-dev doctest-dev
    libnifti2-dev libisal-dev libbz2-dev libdeflate-dev libblosc-dev libzstd-dev libtiff-dev libpugixml-dev
    liblz4-dev liblzma-dev libpng-dev libopenjp2-7-dev libcharls-dev libgdcm-dev libdcmtk-dev libinsighttoolkit5-dev
)

# And what scripts/check-package needs besides.
package_check_packages=(git ccache dpkg-dev file groff-base mono-mcs libtbb-dev libutfcpp-dev)

# install_packages NAME...
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is no Debian system, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local missing
    missing=$(comm -23 <(printf '%s\n' "$@" | sort -u) \
        <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u) | xargs)
    [ -n "$missing" ] || return 0
    echo "Installing: $missing" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    # shellcheck disable=SC2086
    { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends $missing; } </dev/null >/dev/null
}

# unpack_vtk
# Puts Debian's VTK under build/vtk/usr. Installing libvtk9-dev would bring 200 packages and 750 MB, with Qt, MPI and Java.
unpack_vtk() (
    local folder=$root/build/vtk
    mkdir -p "$folder" && cd "$folder"
    exec 9>.lock && flock 9
    [ ! -e unpacked ] || return 0
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download libvtk9-dev libvtk9.1 >&2
    for deb in ./*.deb; do dpkg-deb --extract "$deb" . && rm "$deb"; done
    # Its CMake package insists on the Python modules, which lie in another package.
    truncate --size 0 usr/lib/*/cmake/vtk-*/{VTKPython-targets,vtkmodules-vtk-python-module-properties}.cmake
    touch unpacked
)

# share_objects [FOLDER]
# Later builds go through ccache. They reuse each other's objects if their options are the same, their source lies
# under FOLDER (by default this repository), and their build folder lies directly in their source, as build/ does.
share_objects() {
    install_packages ccache
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja CCACHE_NOHASHDIR=1 CCACHE_BASEDIR=${1:-$root}
}

# commit_working_tree FOLDER
# Makes a repository there to install from, with the files as they are now.
commit_working_tree() {
    git init --quiet --bare --initial-branch main "$1"
    local git=(git -C "$root" --git-dir "$1" --work-tree "$root")
    "${git[@]}" add --all
    "${git[@]}" -c user.name=check -c user.email=check@localhost commit --quiet --no-verify --message "The working tree"
}

# build FOLDER TARGET [CMAKE_OPTION]...
# Silent when there is nothing to do. Runs that start together take turns.
build() {
    local folder=$root/$1 target=$2
    shift 2
    mkdir -p "$folder"
    (
        flock 9
        if [ $# -gt 0 ] || [ ! -e "$folder/cmake_install.cmake" ]; then
            [ -e "$folder/CMakeCache.txt" ] || set -- -G Ninja "$@"
            cmake -S "$root" -B "$folder" --log-level=WARNING "$@"
        fi
        cmake --build "$folder" --target "$target" --parallel "$(nproc)" | sed -u '/^ninja: no work\|Re-checking globbed/d'
    ) 9>"$folder/.lock" </dev/null >&2
}

# python_packages REQUIREMENTS_FILE [FOLDER [PYTHON]], into build/venv or build/FOLDER
python_packages() {
    local venv=$root/build/${2:-venv} installed
    installed=$venv/installed-${1//\//-}
    cmp -s "$root/$1" "$installed" && return
    echo "Installing into build/${venv##*/}: $(xargs <"$root/$1")" >&2
    [ -x "$venv/bin/pip" ] || "${3:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check -r "$root/$1" >&2
    cp "$root/$1" "$installed"
}

# plain_wheel PYTHON FOLDER [PIP_OPTION]...
# Builds a wheel that uses this system's libraries, and sets wheel_tools to the folder of the tools that did it.
# An isolated build would have them at a new path each time, which ccache cannot match.
plain_wheel() {
    local python=$1 folder=$2 version
    shift 2
    version=$("$python" -c 'import sys; print(sys.implementation.cache_tag + sys.abiflags)')
    python_packages python/wheel/requirements.txt "wheel-tools-$version" "$python"
    wheel_tools=$root/build/wheel-tools-$version/bin
    "$wheel_tools/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
        --config-settings build-dir=build-wheel --wheel-dir "$folder" "$@" "$root" >&2
}
