#include <algorithm>
#include <cmath>

#include "core/metric.hpp"
#include "core/tiling.hpp"
#include "filters/skeleton/balls.hpp"
#include "filters/skeleton/label_distance.hpp"
#include "graph/hooks.hpp"
#include "stores/voxel_file.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/distance.hpp"
#include "volfilter/filters/skeleton.hpp"

namespace volfilter {
namespace skeleton {
namespace {

/// A volume that waits in memory, or in a scratch file.
class Shelf {
public:
    Shelf(const VolumeInfo& info, bool in_memory, const std::string& scratch)
        : info_(info), volume_(in_memory ? Volume(info) : Volume()) {
        if (!in_memory) file_ = File::scratch(scratch);
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) {
        file_ ? VoxelFile{*file_, 0, info_}.write(frame, region, voxels)
              : copy_voxels(voxels, volume_.mutable_frame(frame).part(region));
    }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
        file_ ? VoxelFile{*file_, 0, info_}.read(frame, region, into)
              : copy_voxels(volume_.frame(frame).part(region), into);
    }
    /// One that is in memory.
    RawBuffer lend(std::int64_t frame, const Device& device) {
        return RawBuffer::borrow(device, static_cast<void*>(volume_.mutable_frame(frame).data),
                                 info_.frame_bytes(), volume_.owner());
    }

private:
    VolumeInfo info_;
    Volume volume_;
    std::optional<File> file_;
};

/// Takes distances, and gives the diameter of each voxel's largest ball. A ball may span the volume, so no
/// halo would do. What does not fit is cut into cells, and each is covered from all that can reach it.
class Covering final : public HostStage, public TakesRoom {
public:
    /// Its inputs are the distances for frames of labels, and then those for frames of a mask, as far as
    /// there can be such.
    Covering(VolumeInfo info, const Vec3<double>& spacing, Parting parting, std::string scratch)
        : info_(std::move(info)),
          spacing_(spacing),
          parting_(std::move(parting)),
          scratch_(std::move(scratch)) {}

    bool reports() const override { return false; }
    bool uses_device() const override { return true; }
    void use(const Target& target) override {
        target_ = target;
        Balls::prepare(target);
    }

    std::size_t take_room(const Room& room) override {
        constexpr std::int64_t least_side = 16;
        const std::size_t allowed = 2 * room.tables;
        const auto cut_to = [&](std::int64_t side) {
            Extent cell;
            for (int axis = 0; axis < 3; ++axis)
                cell[axis] = ceil_div(info_.extent[axis], ceil_div(info_.extent[axis], side));
            return cell;
        };
        const auto bytes_of = [](const Extent& cell) { return sizeof(float) * voxel_count(cell); };
        // A device may keep a copy of what it is lent, or of what is mapped.
        const auto on_device = [&](const Extent& cell) {
            return 2 * bytes_of(cell) + Balls::bytes_for(cell);
        };
        std::int64_t side = Balls::longest_side;
        while (side > least_side &&
               (on_device(cut_to(side)) + bytes_of(cut_to(side)) > allowed ||
                bytes_of(cut_to(side)) > std::min<std::size_t>(room.buffer, 1ULL << 33))) {
            side = std::max(side * 7 / 8, least_side);
        }
        cells_ = {info_.whole(), cut_to(side)};
        const std::size_t lent = on_device(cells_.tile) + 2 * info_.bytes();
        const std::size_t staged = on_device(cells_.tile) + bytes_of(cells_.tile);
        in_memory_ = cells_.size() == 1 && lent <= allowed;
        return in_memory_ ? lent : staged + sizeof(float) * cells_.size();
    }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        const bool are_of_labels = input == 0 && parting_.is_possible();
        if (are_of_labels != parting_.by_value(frame % info_.times, frame / info_.times)) return;
        if (!distances_) distances_ = std::make_unique<Shelf>(info_, in_memory_, scratch_);
        distances_->write(frame, region, voxels);
    }

    void finish(Messages& messages) override {
        const Device& device = target_.value().device;
        diameters_ = std::make_unique<Shelf>(info_, in_memory_, scratch_);
        for (std::int64_t frame = 0; frame < info_.frames(); ++frame) {
            Balls balls(target_.value(), cells_.tile, spacing_);
            if (!in_memory_) {
                cover_in_cells(frame, balls, messages);
                continue;
            }
            const RawBuffer diameters = diameters_->lend(frame, device);
            balls.build(distances_->lend(frame, device), info_.whole());
            balls.cover(diameters, info_.whole(), messages);
            mapped(diameters, MapMode::read, info_.extent).unmap();
        }
        distances_.reset();
    }

    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        diameters_->read(frame, region, into);
    }

private:
    static RawMapping mapped(const RawBuffer& buffer, MapMode mode, const Extent& cell) {
        return {buffer, mode, {{}, {voxel_count(cell) * std::int64_t{sizeof(float)}, 1, 1}}};
    }
    static VoxelSpan voxels_in(const RawMapping& mapping, const Extent& cell) {
        return VoxelSpan::packed(mapping.span().data, PixelType::float32, cell);
    }

    double gap_between(const Region& a, const Region& b) const {
        Vec3<double> gaps;
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t apart = std::max(a.start[axis] - b.end()[axis], b.start[axis] - a.end()[axis]);
            gaps[axis] = spacing_[axis] * static_cast<double>(std::max<std::int64_t>(apart + 1, 0));
        }
        return std::hypot(gaps.x, gaps.y, gaps.z);
    }

    /// Calls `visit` with the numbers of the cells that lie within a distance of one, and a few more.
    template <class Visit>
    void for_each_cell_near(const Region& cell, double distance, Visit visit) const {
        const Extent counts = cells_.counts();
        Index first;
        Index last;
        for (int axis = 0; axis < 3; ++axis) {
            const auto side = static_cast<double>(info_.extent[axis]);
            const auto reach = static_cast<std::int64_t>(std::min(side, distance / spacing_[axis] + 1));
            first[axis] = std::max<std::int64_t>(cell.start[axis] - reach, 0) / cells_.tile[axis];
            last[axis] = std::min((cell.end()[axis] + reach) / cells_.tile[axis], counts[axis] - 1);
        }
        for (std::int64_t z = first.z; z <= last.z; ++z) {
            for (std::int64_t y = first.y; y <= last.y; ++y) {
                for (std::int64_t x = first.x; x <= last.x; ++x) visit((z * counts.y + y) * counts.x + x);
            }
        }
    }

    void cover_in_cells(std::int64_t frame, Balls& balls, Messages& messages) {
        const std::size_t bytes = sizeof(float) * voxel_count(cells_.tile);
        const RawBuffer distances = RawBuffer::allocate(target_.value().device, bytes);
        const RawBuffer diameters = RawBuffer::allocate(target_.value().device, bytes);
        std::vector<float> peaks;
        for (std::int64_t i = 0; i < cells_.size(); ++i) {
            const RawMapping mapping = mapped(distances, MapMode::discard, cells_[i].extent);
            distances_->read(frame, cells_[i], voxels_in(mapping, cells_[i].extent));
            const auto* first = reinterpret_cast<const float*>(mapping.span().data);
            peaks.push_back(*std::max_element(first, first + voxel_count(cells_[i].extent)));
            messages.check();
        }
        const float highest = std::ranges::max(peaks);
        for (std::int64_t i = 0; i < cells_.size(); ++i) {
            const Region cell = cells_[i];
            const auto cover_from = [&](const Region& source) {
                RawMapping mapping = mapped(distances, MapMode::discard, source.extent);
                distances_->read(frame, source, voxels_in(mapping, source.extent));
                mapping.unmap();
                balls.build(distances, source);
                balls.cover(diameters, cell, messages);
            };
            cover_from(cell);
            for_each_cell_near(cell, highest, [&](std::int64_t other) {
                const bool may_gain = other != i && peaks[i] > 0 && std::isfinite(peaks[i]);
                if (may_gain && gap_between(cell, cells_[other]) < peaks[other]) cover_from(cells_[other]);
            });
            diameters_->write(frame, cell,
                              voxels_in(mapped(diameters, MapMode::read, cell.extent), cell.extent));
        }
    }

    VolumeInfo info_;
    Vec3<double> spacing_;
    Parting parting_;
    std::string scratch_;
    std::optional<Target> target_;
    Tiling cells_;
    bool in_memory_ = false;
    std::unique_ptr<Shelf> distances_;
    std::unique_ptr<Shelf> diameters_;
};

}  // namespace
}  // namespace skeleton

void Thickness::declare(Declaration<Thickness>& step) {
    step.name = "thickness";
    step.family = "Shape";
    step.summary = "The diameter of the largest ball that holds each voxel and fits";
    step.definition =
        "Each non-zero voxel is the centre of a ball, whose radius is its 'distance' to the nearest zero. "
        "The "
        "ball holds the voxels whose centres are nearer than that, by more than 2 parts in a million. A "
        "voxel's thickness is twice the radius of the largest ball that holds it, exactly. Gives float32, "
        "with 0 in the background, and infinity where there is no zero. NaN counts as zero. Nothing beyond "
        "the border counts. In "
        "labels a ball stays within its own, and input that nothing marks counts as labels if it has several "
        "whole values besides zero that lie in flat patches. A sheared grid is refused, unless the unit is "
        "vox.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example = "threshold 60 thickness";
    step.option("unit", &Thickness::unit, "Of the result; default mm, or vox where there is no spacing");
}

Node Thickness::lower(Graph& graph, const Node& input) const {
    using namespace skeleton;
    const VolumeInfo& info = input->info;
    Distance distance;
    distance.unit = unit.value_or(default_unit(info.geometry));
    if (distance.unit != Unit::vox)
        require_right_angles({info.geometry, info.extent},
                             "a ball in the world, unlike one with --unit vox,");
    const Vec3<double> per_unit = Length({1, 1, 1}, *distance.unit).in_voxels(info.geometry);
    Vec3<double> spacing;
    for (int axis = 0; axis < 3; ++axis) spacing[axis] = info.extent[axis] > 1 ? 1 / per_unit[axis] : 0;

    const Figures figures(graph, input);
    std::vector<Node> distances;
    if (figures.parting.is_possible()) distances.push_back(distance_within_labels(graph, figures, spacing));
    if (!figures.parting.is_sure()) distances.push_back(distance.lower(graph, figures.voxels()));
    const VolumeInfo output = frameworks::with_values(info, PixelType::float32);
    const VolumeInfo plain{info.extent, PixelType::float32, {}, info.times, info.channels};
    return graph.on_host(std::make_shared<Covering>(plain, spacing, figures.parting, graph.scratch()),
                         distances, output);
}

}  // namespace volfilter
