#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/volume.hpp"

namespace volfilter::io {

/// What a TIFF says of the meaning of its voxels. Each flavour has its own spelling of these parts.
struct TiffMeaning {
    /// What we call the text of `place`.
    static constexpr const char* place_name = "volfilter-place";

    /// The samples of a pixel are its red, green and blue.
    bool is_rgb = false;
    std::string unit{};
    std::vector<std::string> channel_names{};
    std::vector<std::optional<Meaning::Colour>> channel_colours{};
    /// Our own key, for all else.
    std::string key{};
    /// The size and the affine, where the flavour's spacing and origin do not tell the latter.
    std::string place{};

    static TiffMeaning of(const VolumeInfo& info, bool is_ome);
    /// The size, type and calibration must be set already.
    void apply_to(VolumeInfo& info) const;
};

}  // namespace volfilter::io
