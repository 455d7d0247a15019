#pragma once

#include <string>
#include <string_view>

#include "volfilter/extend/graph.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// Work-groups of the GPU schedules are this wide, and `group_rows` high.
inline constexpr std::int64_t group_width = 32;
std::int64_t group_rows(const Target& target);

/// One of the library's own files, such as "restoration/tv.cl".
KernelSource embedded(std::string_view file, std::string options = {},
                      std::vector<KernelStruct> structs = {});

/// As `Launch::kernel`, with the work-groups and the rounding that the frameworks' kernels count on.
Kernel kernel_for(const Launch& launch, KernelSource source, const std::string& name);

/// The kernel `name` of an embedded file.
inline Kernel built_in(const Launch& launch, std::string_view file, const std::string& name,
                       std::string options = {}, std::vector<KernelStruct> structs = {}) {
    return kernel_for(launch, embedded(file, std::move(options), std::move(structs)), name);
}

/// Work-items of a CPU schedule: one for each core, or fewer if there is little to do.
std::int64_t cpu_workers(const Target& target, const Extent& extent);

/// What a work-group may take, which leaves some to the driver.
std::size_t usable_local_memory(const Target& target);

/// A stage that reads a box around each output.
class NeighbourhoodStage : public MapStage {
public:
    NeighbourhoodStage(const Extent& volume, const Extent& reach, Border border)
        : volume_(volume), reach_(reach), border_(border) {}

    bool samples() const override { return true; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return with_halo(output, reach_, border_, volume_);
    }

protected:
    const Extent& volume() const { return volume_; }
    const Extent& reach() const { return reach_; }
    Border border() const { return border_; }

private:
    Extent volume_;
    Extent reach_;
    Border border_;
};

/// Whole voxels within a radius along each axis. Throws past `limit`, and if a radius above zero reaches
/// none.
Extent reach_of(const Vec3<double>& radius, std::int64_t limit, const Extent& volume);

/// Spacings are stored with limited precision, so a radius reaches this much further, relatively.
inline constexpr double radius_slack = 1e-4;

/// Throws unless voxels of `type` can hold the fill of a constant border; `exactly`, or after rounding.
void require_fill(Border border, double fill, PixelType type, bool exactly);

/// The options of every filter that reads beyond the border.
template <class Filter>
void declare_border(Declaration<Filter>& step) {
    step.option("border", &Filter::border, "What lies beyond the edge, as in scipy.ndimage");
    step.option("fill", &Filter::fill, "The value beyond the edge, with --border constant");
}

/// The description of a result whose values have a new type and meaning.
VolumeInfo with_values(VolumeInfo info, PixelType type, Content content = Content::intensity);

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
