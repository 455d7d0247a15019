#include <algorithm>

#include "core/tiling.hpp"
#include "device/transfer.hpp"
#include "filters/render/casting.hpp"
#include "graph/work.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::render {
namespace {

/// Thicker slabs make a projection no faster.
constexpr std::size_t most_for_projections = std::size_t{64} << 20;

/// Casts the rays through slabs of whole slices, and keeps each pixel's state from one slab to the next.
///
/// A projection takes the slabs as they come. Shading has to go from front to back, so unless one slab holds
/// it all, the volume waits in a scratch file, which is read upwards for the rays that rise and downwards for
/// those that fall.
class SlabStage final : public HostStage, public TakesRoom {
public:
    SlabStage(Graph& graph, Casting casting, const VolumeInfo& volume, const Node& backdrop,
              const VolumeInfo& pictures)
        : casting_(std::move(casting)),
          volume_{volume.extent, volume.type, {}, volume.times, volume.channels},
          pictures_info_{pictures.extent, pictures.type, {}, pictures.times, pictures.channels},
          messages_(graph.messages()),
          scratch_(graph.scratch()),
          depth_(least_depth()) {
        if (backdrop) backdrop_info_ = {pictures.extent, PixelType::float32, {}, backdrop->info.times, 2};
    }

    bool reports() const override { return false; }
    Access access(std::size_t input) const override {
        return is_backdrop(input) ? Access::random : Access::sequential;
    }
    bool uses_device() const override { return true; }
    void use(const Target& target) override { target_ = {target.device, Path::buffer}; }

    std::size_t host_memory() const override {
        const std::size_t pixels = voxel_count(pictures_info_.extent);
        const std::size_t backdrops =
            backdrop_info_ ? backdrop_info_->bytes() + 2 * pixels * sizeof(float) : 0;
        return pictures_info_.bytes() + casting_.components * pictures_info_.frame_bytes() + backdrops +
               states() * state_bytes() + 2 * casting_.table_bytes() + bytes_for(least_depth()) +
               (casting_.is_shaded() ? slice_bytes() : 0);
    }

    std::size_t take_room(const Room& room) override {
        const std::size_t most =
            std::min({room.tables, room.buffer / 2,
                      casting_.is_shaded() ? std::size_t{INT32_MAX} : most_for_projections});
        const std::int64_t side = casting_.block_side();
        const auto more = static_cast<std::int64_t>(most / bytes_for(side + 1)) * side;
        depth_ = std::min(least_depth() + more, volume_.extent.z);
        return bytes_for(depth_) - bytes_for(least_depth());
    }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        if (is_backdrop(input)) {
            if (backdrops_.empty()) backdrops_ = Volume(*backdrop_info_);
            return copy_voxels(voxels, backdrops_.mutable_frame(frame).part(region));
        }
        if (!held_) hold_memory();
        if (held_->file) {
            const VolumeInfo one{volume_.extent, volume_.type};
            VoxelFile{*held_->file, 0, one}.write(0, region, voxels);
            if (region.end() == volume_.extent) draw_from_file(frame);
            return;
        }
        for (std::int64_t z = region.start.z; z < region.end().z;) {
            const std::int64_t end = std::min(first_ + depth_, region.end().z);
            transfer::upload(
                voxels.part({{0, 0, z - region.start.z}, {region.extent.x, region.extent.y, end - z}}),
                slab_voxels(), {0, region.start.y, z - first_});
            z = end;
            if (region.end().y == volume_.extent.y && (z == first_ + depth_ || z == volume_.extent.z))
                draw_through(frame, z);
        }
    }

    void finish(Messages& /*messages*/) override {
        held_.reset();
        backdrops_ = {};
    }

    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(pictures_.frame(frame).part(region), into);
    }

private:
    struct Held {
        RawBuffer slab, keys, table, picture, backdrop;
        std::vector<RawBuffer> states{};
        std::optional<File> file{};
    };

    bool is_backdrop(std::size_t input) const { return backdrop_info_ && input == 0; }
    std::int64_t least_depth() const { return std::min(5 * casting_.halo() / 2 + 2, volume_.extent.z); }
    Extent slab_extent(std::int64_t depth) const { return {volume_.extent.x, volume_.extent.y, depth}; }
    std::size_t slice_bytes() const { return volume_.frame_bytes() / volume_.extent.z; }
    std::size_t key_bytes(std::int64_t depth) const {
        return sizeof(float) * voxel_count(casting_.blocks_in(slab_extent(depth)));
    }
    std::size_t bytes_for(std::int64_t depth) const { return slice_bytes() * depth + key_bytes(depth); }
    std::size_t state_bytes() const {
        return sizeof(float) * casting_.state_words() * voxel_count(pictures_info_.extent);
    }
    /// The pictures of one frame of the volume, which are more than one in a turn.
    std::int64_t views() const { return pictures_info_.times / volume_.times; }
    std::int64_t states() const { return casting_.is_shaded() ? 1 : views(); }
    transfer::Voxels slab_voxels() const {
        return transfer::Voxels::packed(held_->slab, volume_.type, slab_extent(depth_));
    }

    void hold_memory() {
        const Device& device = target_->device;
        const auto buffer = [&](std::size_t bytes) { return RawBuffer::allocate(device, bytes); };
        const std::vector<std::byte> table = casting_.table();
        pictures_ = Volume(pictures_info_);
        held_ = {buffer(slice_bytes() * depth_), buffer(key_bytes(depth_)),
                 table.empty() ? buffer(0) : RawBuffer::copy_of(device, table.data(), table.size()),
                 buffer(casting_.components * pictures_info_.frame_bytes()),
                 buffer(backdrop_info_ ? 2 * backdrop_info_->frame_bytes() : 0)};
        const bool is_cut = depth_ < volume_.extent.z;
        while (std::ssize(held_->states) < states())
            held_->states.push_back(buffer(is_cut ? state_bytes() : 0));
        if (is_cut && casting_.is_shaded())
            held_->file.emplace(File::scratch(scratch_)).reserve(volume_.frame_bytes());
    }

    /// The slab holds the slices from `first_` up to `end`. Its last is the first of the next.
    void draw_through(std::int64_t frame, std::int64_t end) {
        const bool is_last = end == volume_.extent.z;
        const std::vector<Brick> bricks = keyed(first_, end);
        for (std::int64_t view = 0; view < views(); ++view)
            cast(frame, view, bricks, slab_of(first_, end - 1, 0, first_ > 0, is_last));
        if (!is_last) transfer::copy(slab_voxels(), {0, 0, depth_ - 1}, slab_voxels(), {}, slab_extent(1));
        transfer::fence(target_->device).get();
        first_ = is_last ? 0 : end - 1;
    }

    void draw_from_file(std::int64_t frame) {
        const std::int64_t halo = casting_.halo();
        const std::int64_t cells = volume_.extent.z - 1;
        const std::int64_t own = depth_ - 1 - 2 * halo;
        const std::int64_t slabs = ceil_div(cells, own);
        Volume slice(slab_extent(1), volume_.type);
        for (std::int64_t view = 0; view < views(); ++view) {
            const std::vector<int> directions =
                directions_in(casting_.scenes[time_of(frame, view) % casting_.scenes.size()]);
            for (std::int64_t i = 0, count = slabs * std::ssize(directions); i < count; ++i) {
                const int direction = directions[i / slabs];
                const std::int64_t low = own * (direction > 0 ? i % slabs : slabs - 1 - i % slabs);
                const std::int64_t high = std::min(low + own, cells);
                const std::int64_t first = std::max<std::int64_t>(low - halo, 0);
                const std::int64_t end = std::min(high + halo, cells) + 1;
                for (std::int64_t z = first; z < end; ++z) {
                    held_->file->read_at(z * slice_bytes(), {slice.mutable_frame(0).data, slice_bytes()});
                    transfer::upload(slice.frame(0), slab_voxels(), {0, 0, z - first});
                }
                cast(frame, view, keyed(first, end), slab_of(low, high, direction, i > 0, i == count - 1));
            }
        }
    }

    /// Those along z in which some ray may run.
    static std::vector<int> directions_in(const Scene& scene) {
        if (scene.distance == 0) return {scene.axes[8] < 0 ? -1 : 1};
        const double spread =
            std::abs(scene.axes[2]) * scene.middle[0] + std::abs(scene.axes[5]) * scene.middle[1];
        if (1.01 * spread * scene.pixel >= std::abs(scene.axes[8]) * scene.distance) return {1, -1};
        return {scene.axes[8] < 0 ? -1 : 1};
    }

    /// For the samples between two slices. The outermost slabs also have those beyond.
    Slab slab_of(std::int64_t low, std::int64_t high, int direction, bool resumes, bool finishes) const {
        return {low == 0 ? -INFINITY : static_cast<float>(low),
                high == volume_.extent.z - 1 ? INFINITY : static_cast<float>(high),
                direction,
                resumes ? 1 : 0,
                finishes ? 1 : 0,
                static_cast<std::int32_t>(pictures_info_.extent.x)};
    }

    static Brick brick_in(const RawBuffer& buffer, PixelType type, const Extent& extent, int components = 1) {
        const std::int64_t row = extent.x * components;
        return {buffer, type, {row, row * extent.y, {}, to_int3(extent), to_int3(extent)}, components};
    }

    Launch launch_of(const Region& region, std::int64_t time, const std::vector<Brick>& inputs,
                     const Brick& output, const RawBuffer& state) const {
        return {*target_, region, time, 0, inputs, &output, state, held_->table, held_->table};
    }

    /// The slab, which holds those slices, and its keys.
    std::vector<Brick> keyed(std::int64_t first, std::int64_t end) const {
        std::vector bricks{brick_in(held_->slab, volume_.type, slab_extent(end - first))};
        bricks[0].shape.origin[2] = static_cast<std::int32_t>(first);
        bricks[0].shape.volume_extent = to_int3(volume_.extent);
        const Extent blocks = casting_.blocks_in(slab_extent(end - first));
        const Brick keys = brick_in(held_->keys, PixelType::float32, blocks);
        casting_.make_keys(launch_of({{}, blocks}, 0, bricks, keys, held_->table)).get();
        bricks.push_back(keys);
        return bricks;
    }

    std::int64_t time_of(std::int64_t frame, std::int64_t view) const { return frame % volume_.times + view; }

    /// Rows of a buffer hold one row of each component in turn.
    transfer::Voxels rows_in(const RawBuffer& buffer, PixelType type, int components) const {
        return transfer::Voxels::packed(buffer, type,
                                        {pictures_info_.extent.x * components, pictures_info_.extent.y, 1});
    }

    void cast(std::int64_t frame, std::int64_t view, std::vector<Brick> inputs, const Slab& slab) {
        const Extent& extent = pictures_info_.extent;
        const std::int64_t time = time_of(frame, view);
        if (backdrop_info_) inputs.push_back(brick_in(held_->backdrop, PixelType::float32, extent, 2));
        for (std::int64_t part = 0; backdrop_info_ && slab.resumes == 0 && part < 2; ++part) {
            transfer::upload(backdrops_.frame(part * backdrop_info_->times + time % backdrop_info_->times),
                             rows_in(held_->backdrop, PixelType::float32, 2), {part * extent.x, 0, 0});
        }

        const Brick output = brick_in(held_->picture, pictures_info_.type, extent, casting_.components);
        const double work = 0x1p31 * target_->device.info().compute_units;  // of a short launch
        const auto rows = static_cast<std::int64_t>(work / casting_.cost() / static_cast<double>(extent.x));
        const Tiling bands{{{}, extent}, {extent.x, round_up(rows + 1, 32), 1}};
        for (std::int64_t i = 0; i < bands.size(); ++i) {
            messages_.check();
            casting_.cast(launch_of(bands[i], time, inputs, output, held_->states[view % states()]), slab)
                .get();
        }

        for (std::int64_t part = 0; slab.finishes != 0 && part < casting_.components; ++part) {
            const std::int64_t channel = frame / volume_.times + part;
            transfer::download(rows_in(held_->picture, pictures_info_.type, casting_.components),
                               {part * extent.x, 0, 0},
                               pictures_.mutable_frame(channel * pictures_info_.times + time));
        }
    }

    Casting casting_;
    VolumeInfo volume_;
    VolumeInfo pictures_info_;
    std::optional<VolumeInfo> backdrop_info_;
    Messages& messages_;
    std::string scratch_;
    /// The slices that a slab has room for, and the first that it holds.
    std::int64_t depth_;
    std::int64_t first_ = 0;
    std::optional<Target> target_;
    std::optional<Held> held_;
    Volume backdrops_;
    Volume pictures_;
};

}  // namespace

Node cast_in_slabs(Graph& graph, const Casting& casting, const Node& volume, const Node& backdrop,
                   VolumeInfo picture) {
    picture.channels *= casting.components;
    const auto stage = std::make_shared<SlabStage>(graph, casting, volume->info, backdrop, picture);
    Node pictures = graph.on_host(stage, backdrop ? std::vector{backdrop, volume} : std::vector{volume},
                                  std::move(picture));
    graph.work().actions.back().values = casting.values();
    return pictures;
}

}  // namespace volfilter::render
