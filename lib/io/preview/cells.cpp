#include "io/preview/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "filters/pictures/palette.hpp"

namespace volfilter::io::preview {
namespace {

template <class Cell, class T>
Cell as_cell(T value) {
    if constexpr (std::is_floating_point_v<Cell> || sizeof(T) < 4) {
        return static_cast<Cell>(value);
    } else if constexpr (std::is_integral_v<T>) {
        // One that is too large gives way to a smaller one of the same colour.
        constexpr auto cycle = static_cast<T>(pictures::palette_cycle);
        return static_cast<Cell>(std::in_range<Cell>(value) ? value : value % cycle + cycle);
    } else {
        return std::abs(value) < 0x1p62 ? as_cell<Cell>(static_cast<std::int64_t>(std::ceil(value))) : 0;
    }
}

template <class Cell, class T>
void add_to_cells(Volume& volume, const Region& all, const Region& region, const ConstVoxelSpan& voxels) {
    const Region part = intersection(region, all);
    if (part.empty()) return;
    const ConstVoxelSpan inside = voxels.part({part.start - region.start, part.extent});
    const Extent cells = volume.extent();
    const auto cell_of = [&](std::int64_t index, int axis) {
        return (part.start[axis] + index - all.start[axis]) * cells[axis] / all.extent[axis];
    };
    Cell* const values = volume.mutable_data<Cell>();
    for (std::int64_t z = 0; z < part.extent.z; ++z) {
        for (std::int64_t y = 0; y < part.extent.y; ++y) {
            const T* row = reinterpret_cast<const T*>(inside.row(y, z));
            Cell* to = values + (cell_of(z, 2) * cells.y + cell_of(y, 1)) * cells.x + cell_of(0, 0);
            // `to` is kept at cell_of(x) by addition.
            std::int64_t rest = (part.start.x - all.start.x) * cells.x % all.extent.x;
            for (std::int64_t x = 0; x < part.extent.x; ++x) {
                *to = std::max(*to, as_cell<Cell>(row[x]));  // passes over NaN
                if ((rest += cells.x) >= all.extent.x) {
                    rest -= all.extent.x;
                    ++to;
                }
            }
        }
    }
}

}  // namespace

Cells::Cells(PageLayout layout, std::vector<VolumeInfo> inputs)
    : layout_(std::move(layout)), inputs_(std::move(inputs)), cells_(inputs_.size()) {}

std::size_t Cells::host_memory() const {
    // The page and its encoding. Sorting the cells for a window takes less than those two.
    std::size_t bytes = voxel_count(layout_.extent) * 7;
    for (const Panel& panel : layout_.panels) bytes += inputs_.size() * panel.cells.bytes();
    return bytes;
}

VolumeInfo Cells::info_of(std::size_t input, std::size_t panel) const {
    VolumeInfo info = layout_.panels[panel].cells;
    if (inputs_[input].content != Content::labels) return info;
    info.type = PixelType::int32;
    info.content = Content::labels;
    info.meaning.label_colours = inputs_[input].meaning.label_colours;
    return info;
}

void Cells::take(std::size_t input, std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
    if (frame != 0) return;
    const auto take_as = [&]<class Cell>(Cell least) {
        std::vector<Volume>& own = cells_[input];
        for (std::size_t i = 0; i < layout_.panels.size(); ++i) {
            if (i == own.size()) {
                Volume& fresh = own.emplace_back(info_of(input, i));
                std::fill_n(fresh.mutable_data<Cell>(), voxel_count(fresh.extent()), least);
            }
            visit_type(voxels.type, [&]<class T>(T) {
                add_to_cells<Cell, T>(own[i], layout_.panels[i].voxels, region, voxels);
            });
        }
    };
    inputs_[input].content == Content::labels ? take_as(std::numeric_limits<std::int32_t>::min())
                                              : take_as(-std::numeric_limits<float>::infinity());
}

}  // namespace volfilter::io::preview
