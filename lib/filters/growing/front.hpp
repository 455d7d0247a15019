#pragma once

#include <map>

#include "graph/hooks.hpp"
#include "volfilter/extend/graph.hpp"
#include "volfilter/filters/growing.hpp"

namespace volfilter::growing {

/// Grows a region on a device that has the whole volume, at a cost that follows the region. What it finds is
/// the tiles that the region lies in, with a bit for each voxel.
class Flood final : public Reduction, public TakesRoom {
public:
    /// As in tiles.cl.
    static constexpr Extent tile{64, 16, 16};
    static constexpr std::int64_t tile_rows = tile.y * tile.z;

    /// Whether the run has ample room for that.
    static bool suits(const Graph& graph, const Node& values);

    /// The values have a native type. It waits for `checked`, which says that the range holds one of them.
    Flood(const Node& values, const Index& seed, const Grow::Range& range, int connectivity,
          AnyValue checked);

    /// Calls `visit` with each tile of a frame: its first voxel, and a word for each of its rows.
    void for_each_tile(std::int64_t time, std::int64_t channel,
                       const std::function<void(const Index&, const std::uint64_t*)>& visit) const;
    /// Around the regions of all frames.
    Region box() const;

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    bool samples() const override { return is_texture_; }
    double cost(const Target& /*target*/) const override { return 1; }
    Extent grain() const override { return volume_.extent; }
    std::vector<AnyValue> values() const override { return {checked_}; }
    std::size_t scratch(const Target& target, const Extent& extent) const override;
    std::size_t take_room(const Room& room) override;
    void rehearse(const Launch& launch) const override { kernel(launch, "begin"); }
    Partial run(const Launch& launch) const override;
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override;
    void restart() override { frames_.clear(); }

private:
    Kernel kernel(const Launch& launch, const char* name) const;

    VolumeInfo volume_;
    bool is_texture_;
    Index seed_;
    Grow::Range range_;
    int connectivity_;
    AnyValue checked_;
    /// By time and channel.
    std::map<std::pair<std::int64_t, std::int64_t>, Partial> frames_;
};

/// The mask of a flood's regions, on a grid that begins at the voxel `first`.
Node painted(Graph& graph, const Value<Flood>& flood, const Index& first, VolumeInfo mask);

}  // namespace volfilter::growing
