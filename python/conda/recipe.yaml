# scripts/conda-package builds this. It packs the wheel, as conda-forge has neither VkFFT nor the NIfTI library.
context:
  wheel: ${{ env.get("VOLFILTER_WHEEL") }}
  version: ${{ env.get("VOLFILTER_VERSION") }}

package:
  name: volfilter
  version: ${{ version }}

source:
  path: ../../LICENSE

build:
  script:
    - python -m pip install --no-deps --no-index --no-compile "${{ wheel }}"
    # The two programs take the environment's libstdc++, as Python does, since POCL may need a newer one.
    - patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$PREFIX/bin/volfilter"
    - patchelf --force-rpath --set-rpath '$ORIGIN/../volfilter.libs:$ORIGIN/../../..' "$SP_DIR/volfilter/volfilter-itk"
  dynamic_linking:
    binary_relocation: false  # it would miscount the folders above site-packages
  python:
    version_independent: true
    entry_points:
      - volfilter-cluster = volfilter._cluster:main

requirements:
  build:
    - patchelf
  host:
    - python 3.12.*
    - python-abi3
    - pip
  run:
    - __glibc >=${{ env.get("VOLFILTER_GLIBC") }}
    - libstdcxx
    - libzlib
    - numpy >=1.26
    - pocl-cpu >=7.1
    - python >=3.12

tests:
  - script:
      - volfilter devices | grep "Portable Computing Language"
      - python -c "import numpy, volfilter; assert volfilter.median(numpy.ones((4, 4, 4), 'u1'), radius=1).all()"

about:
  summary: Fast filters for 3D volumes on any OpenCL device
  license: MIT
  license_file: LICENSE
