#pragma once

#include "filters/objects/look.hpp"
#include "frameworks/wide/codes.hpp"

namespace volfilter::skeleton {

/// Tells whether the objects of a frame are its labels, or all that is not zero.
class Parting {
public:
    Parting(Graph& graph, const VolumeInfo& info, const Node& voxels);

    bool is_possible() const { return is_sure_ || look_; }
    bool is_sure() const { return is_sure_; }
    /// Once `value` is known.
    bool by_value(std::int64_t time, std::int64_t channel) const;
    AnyValue value() const { return look_; }

private:
    bool is_sure_;
    Value<objects::Look> look_;
};

/// A volume whose shapes are studied, in a native type.
struct Figures {
    Figures(Graph& graph, const Node& input);

    const Node& voxels() const { return cleared; }
    /// What a voxel with those bits stands for, once the run has read the volume.
    long double label_of(std::uint32_t bits) const;

    frameworks::wide::Codes codes;
    /// The codes, with 0 for NaN.
    Node cleared;
    Parting parting;
};

/// The number of a time point and channel among a volume's frames, either of which it may have just one of.
inline std::int64_t frame_of(const VolumeInfo& info, std::int64_t time, std::int64_t channel) {
    return channel % info.channels * info.times + time % info.times;
}

}  // namespace volfilter::skeleton
