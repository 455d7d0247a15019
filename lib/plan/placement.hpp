#pragma once

#include <optional>
#include <vector>

#include "plan/survey.hpp"
#include "volfilter/texture.hpp"

namespace volfilter {

/// How a source's brick reaches the device.
enum class Feed {
    none,      ///< not a source
    resident,  ///< it is there already
    in_place,  ///< the source's own memory or mapped file, lent with USE_HOST_PTR
    lent,      ///< read into host memory, which is lent with USE_HOST_PTR
    mapped,    ///< read straight into a mapped ALLOC_HOST_PTR object
    copied,    ///< read into host memory, and given with COPY_HOST_PTR
    staged,    ///< read into pinned memory, and uploaded
    direct,    ///< uploaded from the source's own pinned memory
};

/// How a brick of the result reaches the sink.
enum class Drain {
    none,      ///< there is no sink
    resident,  ///< it stays on the device
    in_place,  ///< kernels write into the sink's own memory
    shared,    ///< kernels write into host memory, which the sink is given
    staged,    ///< downloaded into pinned memory, which the sink is given
    direct,    ///< downloaded into the sink's own pinned memory
};

/// Where the bricks of a pass lie on one device, and the memory that this takes.
///
/// A *carrier* carries one brick at a time from source to sink, and has the memory for both ends. Carriers
/// take turns at the device, so they share what lies between: the *slots*.
struct Placement {
    /// A buffer, or a texture of one type, that nodes use one after another.
    struct Slot {
        bool is_texture = false;
        PixelType type = PixelType::uint8;
        Texels texels = Texels::exact;
        Extent extent{};
        std::size_t bytes = 0;
    };

    struct Node {
        Feed feed = Feed::none;
        /// Whether a source arrives as a texture, or a stage writes one.
        bool is_texture = false;
        /// Of any texture that is made for it.
        Texels texels = Texels::exact;
        /// Where a stage writes, unless it is the result.
        std::optional<std::size_t> slot{};
        /// Where it is copied, if some stage wants it in the other form.
        std::optional<std::size_t> other_form{};
        /// The largest launch of a stage.
        Extent launch{};
    };

    /// Empty if such bricks pass a limit of the device. `alone`: no other device takes part.
    static std::optional<Placement> find(const Pass& pass, const Survey& survey, const Target& target,
                                         HostMemory strategy, bool alone);

    /// Whether the stages of a pass of the same shape can do with its scratch and its launches.
    bool has_room_for(const Pass& pass, const Survey& survey, const Target& target) const;
    /// Whether a source is read where it lies, so that a larger region of it takes no more memory.
    bool reads_any_region(const Pass& pass, std::size_t node, const Target& target) const;

    std::vector<Node> nodes;
    /// Whether a stage's inputs are textures: by node, and last the reduction's.
    std::vector<bool> reads_textures;
    std::vector<Slot> slots;
    Drain drain = Drain::none;
    Extent reduction_launch;
    std::size_t scratch_bytes = 0;
    std::size_t largest_bytes = 0;  ///< of one object

    std::size_t shared_bytes = 0;          ///< slots and scratch
    std::size_t carrier_bytes = 0;         ///< on the host and the device together
    std::size_t carrier_device_bytes = 0;  ///< the device's part of that
    std::size_t carrier_pinned_bytes = 0;  ///< the pinned part of that
};

/// Whether a stage's inputs are textures, wherever they come from.
inline bool always_reads_textures(const Stage& stage, const Target& target) {
    return stage.needs_textures() || (stage.samples() && target.path == Path::texture);
}

}  // namespace volfilter
