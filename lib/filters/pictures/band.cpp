#include "filters/pictures/band.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/work.hpp"
#include "platform/paged_array.hpp"

namespace volfilter::pictures {
namespace {

/// The voxels whose index, times `normal`, lies from `least` to `most`; within the slices of `region`.
struct Band {
    Band(const Plane& plane, const Extent& volume) : region{{}, volume} {
        const Affine& to = plane.to_input;
        const double half = static_cast<double>(plane.samples - 1) / 2;
        double depth = 0;
        double cell = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const int a = (axis + 1) % 3, b = (axis + 2) % 3;
            normal[axis] = to[a][0] * to[b][1] - to[b][0] * to[a][1];
            least += normal[axis] * to[axis][3];
            depth += normal[axis] * plane.sample_step[axis] * half;
            cell += std::abs(normal[axis]) * reach;
        }
        most = least + std::abs(depth) + cell;
        least -= std::abs(depth) + cell;

        const double across = to[2][0] * static_cast<double>(plane.extent.x - 1) / 2;
        const double down = to[2][1] * static_cast<double>(plane.extent.y - 1) / 2;
        const double height =
            std::abs(across) + std::abs(down) + std::abs(plane.sample_step.z) * half + reach;
        const auto slice = [&](double z) {
            return static_cast<std::int64_t>(std::clamp(z, 0.0, static_cast<double>(volume.z - 1)));
        };
        region.start.z = slice(std::ceil(to[2][3] + across + down - height));
        region.extent.z = slice(to[2][3] + across + down + height) + 1 - region.start.z;
    }

    /// The x at which it begins in a row, and ends.
    std::pair<std::int64_t, std::int64_t> run_in(std::int64_t y, std::int64_t z) const {
        const double base = normal.y * static_cast<double>(y) + normal.z * static_cast<double>(z);
        if (normal.x == 0) return {0, base >= least && base <= most ? region.extent.x : 0};
        const auto [low, high] = std::minmax({(least - base) / normal.x, (most - base) / normal.x});
        const auto within = [&](double x) {
            return static_cast<std::int64_t>(std::clamp(x, 0.0, static_cast<double>(region.extent.x)));
        };
        return {within(std::ceil(low)), within(std::floor(high) + 1)};
    }

    /// At most.
    double voxels() const {
        auto fewest = static_cast<double>(voxel_count(region.extent));
        for (int axis = 0; axis < 3; ++axis) {
            const auto lines =
                static_cast<double>(region.extent[(axis + 1) % 3] * region.extent[(axis + 2) % 3]);
            if (normal[axis] != 0)
                fewest = std::min(fewest, lines * ((most - least) / std::abs(normal[axis]) + 1));
        }
        return fewest;
    }

    /// Along an axis, from a point to the voxels that have a part in its value.
    static constexpr double reach = 1.01;
    Vec3<double> normal;
    double least = 0;
    double most = 0;
    Region region;
};

/// Gives the voxels of the band, and zeros for the others.
class BandKeeper final : public HostStage, public TakesRoom, public TakesWideVoxels {
public:
    BandKeeper(const Band& band, const VolumeInfo& info, std::string scratch)
        : band_(band),
          voxel_bytes_(size_of(info.type)),
          frames_(info.frames()),
          scratch_(std::move(scratch)) {}

    bool reports() const override { return false; }
    Access access(std::size_t /*input*/) const override { return Access::sequential; }
    std::size_t take_room(const Room& room) override {
        // Twice as much, since pages come in powers of two.
        const auto within_room = [&](double bytes) {
            const double wanted =
                std::min(2 * bytes * static_cast<double>(frames_), static_cast<double>(room.tables) / 2);
            return std::max(static_cast<std::size_t>(wanted), Pages::least_memory);
        };
        const Extent& extent = band_.region.extent;
        const std::size_t for_runs = within_room(band_.voxels() * static_cast<double>(voxel_bytes_));
        const std::size_t for_starts =
            within_room(static_cast<double>(extent.y * extent.z * sizeof(std::uint64_t)));
        runs_.emplace(for_runs, scratch_);
        starts_.emplace(for_starts, scratch_);
        return for_runs + for_starts;
    }

    /// The region counts from the band's first slice.
    void take(std::size_t /*input*/, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            for (std::int64_t y = 0; y < region.extent.y; ++y) {
                const Index row = band_.region.start + region.start + Index{0, y, z};
                const auto [first, end] = band_.run_in(row.y, row.z);
                if (first >= end) continue;
                starts_->set(number_of(frame, row), kept_);
                const std::byte* from = voxels.row(y, z) + first * voxel_bytes_;
                in_pieces(kept_, (end - first) * voxel_bytes_, true,
                          [&](std::byte* kept, std::size_t done, std::size_t bytes) {
                              std::memcpy(kept, from + done, bytes);
                          });
                kept_ += (end - first) * voxel_bytes_;
            }
        }
    }

    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            for (std::int64_t y = 0; y < region.extent.y; ++y) {
                std::memset(into.row(y, z), 0, region.extent.x * voxel_bytes_);
                const Index row = region.start + Index{0, y, z};
                const auto [begin, end] = band_.run_in(row.y, row.z);
                const std::int64_t first = std::max(begin, row.x);
                const std::int64_t count = std::min(end, region.end().x) - first;
                if (count <= 0 || !band_.region.contains({row, {1, 1, 1}})) continue;
                std::byte* to = into.row(y, z) + (first - row.x) * voxel_bytes_;
                in_pieces(starts_->get(number_of(frame, row)) + (first - begin) * voxel_bytes_,
                          count * voxel_bytes_, false,
                          [&](std::byte* kept, std::size_t done, std::size_t bytes) {
                              std::memcpy(to + done, kept, bytes);
                          });
            }
        }
    }

private:
    std::uint64_t number_of(std::int64_t frame, const Index& row) const {
        const auto& [start, extent] = band_.region;
        return (frame * extent.z + row.z - start.z) * extent.y + row.y;
    }

    template <class Copy>
    void in_pieces(std::uint64_t first, std::size_t bytes, bool writes, Copy copy) {
        for (std::size_t done = 0; done < bytes;) {
            const std::size_t within = (first + done) % Pages::page_bytes;
            const std::size_t piece = std::min(bytes - done, Pages::page_bytes - within);
            copy(runs_->page((first + done) / Pages::page_bytes, writes) + within, done, piece);
            done += piece;
        }
    }

    Band band_;
    std::size_t voxel_bytes_;
    std::int64_t frames_;
    std::string scratch_;
    /// The runs one after another, and for each row the byte at which its own begins.
    std::optional<Pages> runs_;
    std::optional<PagedArray<std::uint64_t>> starts_;
    std::uint64_t kept_ = 0;
};

}  // namespace

Node band_around(Graph& graph, const Node& volume, const Plane& plane) {
    const Node& read = volume->is_view ? volume->inputs.front() : volume;
    if (!read->source || read->source->layout().access != Access::sequential ||
        !graph.work().open_loops.empty())
        return volume;
    const Band band(plane, volume->info.extent);
    Node kept = graph.on_host(std::make_shared<BandKeeper>(band, volume->info, graph.scratch()), {volume},
                              volume->info);
    graph.work().actions.back().region = band.region;
    return kept;
}

}  // namespace volfilter::pictures
