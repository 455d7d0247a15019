#pragma once

#include <string>
#include <vector>

#include "frameworks/footprint.hpp"

namespace volfilter::frameworks {

/// A box or a ball, as runs of neighbours along x.
struct Window {
    /// `Run` in run.cl. Runs come in batches of at most 255 voxels, so that a kernel may count a
    /// batch in bytes. The last run of a batch says how many times each of its voxels is in the window.
    struct Run {
        std::int32_t x, y, z;
        std::int32_t length;
        std::uint32_t batch_weight;
    };

    /// All the neighbours at one y and z.
    struct Row {
        std::int32_t y, z;
        std::int32_t first, last;  ///< along x
    };

    /// With this radius, the number of voxels still fits 32 bits.
    static constexpr std::int64_t max_radius = 800;

    /// Rows that read the same voxels of `volume` wherever the window stands are listed once.
    Window(const Footprint& footprint, Border border, const Extent& volume);

    Extent reach;
    Border border;
    bool leans;
    std::vector<Row> whole_rows;
    std::vector<Run> runs;
    std::uint32_t weight = 0;  ///< how many times each voxel of the runs is in the window; 0 if that varies
    std::uint32_t size = 0;    ///< voxels, with their repeats
    std::uint32_t listed = 0;  ///< voxels in the runs
    bool is_even_box = true;   ///< the runs fill the box of `reach`, and have equal weights
};

/// A filter that picks one of the values in a window.
struct WindowKernel {
    /// Under kernels/; it includes <frameworks/window.cl>.
    std::string file;
    std::string options;
    /// Comparisons for each voxel.
    double comparisons;
    std::uint32_t rank;
};

std::shared_ptr<MapStage> window_stage(const VolumeInfo& input, Window window, double fill,
                                       WindowKernel kernel);

}  // namespace volfilter::frameworks
