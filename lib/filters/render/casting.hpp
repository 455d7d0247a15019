#pragma once

#include <cmath>

#include "filters/render/camera.hpp"
#include "filters/render/look.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::render {

/// `Slab` in rays.cl. As it starts, it stands for the whole volume.
struct Slab {
    float low = -INFINITY;
    float high = INFINITY;
    std::int32_t direction = 0;
    std::int32_t resumes = 0;
    std::int32_t finishes = 1;
    std::int32_t width = 0;
};

/// `Projection` in project.cl.
struct Projection {
    float fill = 0;
    float low = 0;
    float scale = 1;
    float floor = -INFINITY;
};

/// The rays through one volume, and what is made of their samples. It launches the kernels, whether the
/// volume is on the device whole or comes in slabs.
struct Casting {
    Render::Mode mode = Render::Mode::shaded;
    /// One, or one for each time point of the picture.
    std::vector<Scene> scenes{};
    Extent volume{};
    Projection projection{};
    Value<Shading> shading{};
    bool is_nearest = false;
    /// Whether the volume comes from `painted`.
    bool is_painted = false;
    /// Of the picture: 1 for numbers, 3 for colours, and 2 for a backdrop.
    int components = 1;

    bool is_shaded() const { return mode == Render::Mode::shaded; }
    /// The blocks of so many voxels, each of which gets a key.
    Extent blocks_in(const Extent& voxels) const;
    std::int64_t block_side() const { return std::int64_t{1} << block_shift(); }
    /// The floats that a pixel keeps from slab to slab.
    std::size_t state_words() const { return is_shaded() ? 10 : 1; }
    /// The slices that are read on either side of those between which a slab's samples lie.
    std::int64_t halo() const;
    /// Of a pixel, as `Stage::cost` counts.
    double cost() const;

    std::vector<AnyValue> values() const;
    std::vector<std::byte> table() const;
    std::size_t table_bytes() const { return is_shaded() ? Shading::words * sizeof(std::uint32_t) : 0; }

    /// From the volume to its keys.
    Kernel key_kernel(const Launch& launch) const;
    Future<void> make_keys(const Launch& launch) const;
    /// From the volume, its keys and perhaps a backdrop to the picture. The scratch holds the pixels' states.
    Kernel ray_kernel(const Launch& launch) const;
    Future<void> cast(const Launch& launch, const Slab& slab) const;

private:
    int block_shift() const;
};

/// The picture, from a volume that lies on the device whole. With `samples` that may be a texture. `backdrop`
/// may be null.
Node cast_whole(Graph& graph, const Casting& casting, const Node& volume, const Node& backdrop,
                const VolumeInfo& picture, bool samples);
/// The same bytes, from a volume that passes through the device in slabs, and is computed or read only once.
/// Components come as channels, in the backdrop too.
Node cast_in_slabs(Graph& graph, const Casting& casting, const Node& volume, const Node& backdrop,
                   VolumeInfo picture);

}  // namespace volfilter::render
