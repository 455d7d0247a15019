#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "filters/registration/linear/patches.hpp"

namespace volfilter::registration::linear {

double finest_spacing(const Scan& scan);
/// On a grid of about that spacing. Each axis keeps a few voxels.
Scan at_spacing(const Target& target, const Scan& scan, double wanted);

/// A scan, and where its contents are.
struct Subject {
    /// Its third axis is the flat one, if it has one.
    Subject(const Target& target, Scan whole);

    bool is_flat() const { return scan.extent.z == 1; }

    Scan scan;
    /// Around its mask.
    Box box;
    /// The middle of all that stands out from the ground, and of what does so within the mask.
    Point centre;
    Point masked_centre;
    /// The side of a cube that is spread as widely as the latter.
    double size;
    /// The value that its faces mostly show.
    float ground;
};

/// A pair of scans at spacings that halve from level to level. The first shows little more than the outline
/// of `own`, and the last is as fine as the coarser scan.
class Levels {
public:
    /// With `is_rough`, the last level may be coarser than that.
    Levels(const Target& target, const Subject& own, const Subject& other, bool is_rough);

    int last() const { return static_cast<int>(own_.size()) - 1; }
    /// Those of a level, or of the last one if there are not that many. They are taken on first use.
    Patches& operator[](int level);
    /// The same, from within the outline of `own` alone.
    Patches& inner(int level);

private:
    const Target& target_;
    Box box_;
    float ground_;
    std::vector<Scan> own_;
    std::vector<Scan> other_;
    std::deque<std::optional<Patches>> patches_;
    std::deque<std::optional<Patches>> inner_;
};

}  // namespace volfilter::registration::linear
