#pragma once

#pragma GCC visibility push(default)
namespace volfilter {

/// What a registration may do to a volume. Each model includes those before it.
enum class Model { translation, rigid, affine, deformable };

/// How a registration judges that two volumes agree.
enum class Similarity {
    automatic,
    ncc,  ///< correlation within small windows, for scans of one contrast
    mi,   ///< mutual information, for any two contrasts
    ssd,  ///< squared differences, for scans with equal values
};

}  // namespace volfilter
#pragma GCC visibility pop
