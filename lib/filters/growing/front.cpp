#include "filters/growing/front.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/cancelling.hpp"
#include "filters/growing/spreading.hpp"
#include "frameworks/rows.hpp"
#include "frameworks/words.hpp"
#include "graph/resident.hpp"
#include "graph/work.hpp"

namespace volfilter::growing {
namespace {

/// As in front.cl.
struct Front {
    std::uint32_t round = 1;
    std::array<std::uint32_t, 3> listed{0, 1, 0};
    std::uint32_t reached = 0;
    std::uint32_t unused = 0;

    std::uint32_t due() const { return listed.at(round % 3); }
};

struct Growth {
    Int3 seed;
    Int3 counts;
    std::uint32_t low;
    std::uint32_t high;
};

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t front_words = sizeof(Front) / word_bytes;
/// A tile's number, and its rows.
constexpr std::size_t record_words = 1 + Flood::tile_rows;

Tiling tiles_in(const Extent& volume) {
    return {{{}, volume}, Flood::tile};
}

/// A record, two versions, a state, and a place in three lists.
std::size_t scratch_for(const Extent& volume) {
    const std::size_t of_each =
        word_bytes * (record_words + 2 * Flood::tile_rows) + 7 * sizeof(std::uint32_t);
    return sizeof(Front) + tiles_in(volume).size() * of_each;
}

/// If the region fills every frame, and one more is on its way.
std::size_t records_for(const VolumeInfo& info) {
    return (info.frames() + 1) * word_bytes * (front_words + tiles_in(info.extent).size() * record_words);
}

/// The voxel that stands for an end of the range: the nearest float, or the next integer within it.
std::uint32_t bits_of_end(long double end, bool is_low, PixelType type) {
    if (!is_integer(type)) return std::bit_cast<std::uint32_t>(static_cast<float>(end));
    const long double whole = is_low ? std::ceil(end) : std::floor(end);
    return static_cast<std::uint32_t>(
        static_cast<std::int64_t>(std::clamp<long double>(whole, lowest_value(type), highest_value(type))));
}

class PaintTiles final : public MapStage {
public:
    PaintTiles(Value<Flood> flood, const Index& first) : flood_(std::move(flood)), first_(first) {}

    double cost(const Target& /*target*/) const override { return 1; }
    bool raises_flags() const override { return false; }
    bool writes_textures() const override { return true; }
    std::vector<AnyValue> values() const override { return {flood_}; }
    Region needs(std::size_t /*input*/, const Region& /*output*/) const override { return {{}, {1, 1, 1}}; }
    /// A launch may begin at the last voxel of a tile.
    std::size_t scratch(const Target& /*target*/, const Extent& extent) const override {
        return tiles_in(extent + Flood::tile - Extent{1, 1, 1}).size() * record_words * word_bytes;
    }

    static Kernel kernel(const Launch& launch) {
        return frameworks::built_in(launch, "growing/paint.cl", "paint");
    }
    void rehearse(const Launch& launch) const override { kernel(launch); }
    void run(const Launch& launch) const override {
        const Extent& tile = Flood::tile;
        const Index start = launch.region.start + first_;
        const Index skip{start.x % tile.x, start.y % tile.y, start.z % tile.z};
        const Tiling own{{start - skip, launch.region.extent + skip}, tile};
        const Extent counts = own.counts();
        const auto words = std::make_shared<std::vector<std::uint64_t>>(own.size());
        flood_->for_each_tile(
            launch.time, launch.channel, [&](const Index& corner, const std::uint64_t* rows) {
                if (!own.region.contains({corner, {1, 1, 1}})) return;
                const Index at = corner - own.region.start;
                (*words)[(at.z / tile.z * counts.y + at.y / tile.y) * counts.x + at.x / tile.x] =
                    words->size();
                words->insert(words->end(), rows, rows + Flood::tile_rows);
            });
        // Waiting keeps the words of only one launch in memory.
        launch.scratch.write_bytes(words->data(), words->size() * word_bytes, words).get();
        kernel(launch)(frameworks::row_grid(launch.target, launch.region.extent), launch.output->memory,
                       launch.output->shape, to_int3(launch.region.start), to_int3(launch.region.extent),
                       to_int3(skip), to_int3(counts), launch.scratch);
    }

private:
    Value<Flood> flood_;
    Index first_;
};

}  // namespace

bool Flood::suits(const Graph& graph, const Node& values) {
    const VolumeInfo& info = values->info;
    const Work& work = graph.work();
    // Kernels count the words of the scratch, and the voxels of a slice, in 31 bits.
    if (!work.largest_buffer || scratch_for(info.extent) / word_bytes > INT32_MAX ||
        info.extent.x * info.extent.y > INT32_MAX) {
        return false;
    }
    // A GPU has the voxels on both sides of the bus.
    const std::size_t voxels = info.frame_bytes() * (resident_voxels(values) != nullptr ? 1 : 2);
    // The other half is for the stores between passes, and some for the files at either end.
    return voxels + scratch_for(info.extent) + records_for(info) <= work.memory / 8 * 3 &&
           std::max(info.frame_bytes(), scratch_for(info.extent)) <= work.largest_buffer();
}

Flood::Flood(const Node& values, const Index& seed, const Grow::Range& range, int connectivity,
             AnyValue checked)
    : volume_{values->info.extent, values->info.type, {}, values->info.times, values->info.channels},
      is_texture_(resident_voxels(values) != nullptr && resident_voxels(values)->is_texture()),
      seed_(seed),
      range_(range),
      connectivity_(connectivity),
      checked_(std::move(checked)) {}

std::size_t Flood::scratch(const Target& /*target*/, const Extent& /*extent*/) const {
    return scratch_for(volume_.extent);
}

std::size_t Flood::take_room(const Room& /*room*/) {
    return records_for(volume_);
}

Kernel Flood::kernel(const Launch& launch, const char* name) const {
    return frameworks::built_in(launch, "growing/front.cl", name,
                                fmt::format("-DMOST_AXES={}", most_axes(connectivity_)),
                                {kernel_struct<Front>("Front"), kernel_struct<Growth>("Growth")});
}

Reduction::Partial Flood::run(const Launch& launch) const {
    // A CPU visits fewer tiles than the first in less time than it takes to share them out. The second keeps
    // a launch to a few milliseconds.
    constexpr std::uint32_t crowd = 32;
    constexpr int most_visits = 1000;
    const Target& target = launch.target;
    const bool on_cpu = target.uses_cpu_schedule();
    const std::int64_t units = target.device.info().compute_units;
    const Tiling tiles = tiles_in(volume_.extent);
    const auto workers_for = [&](std::int64_t count) {
        const std::int64_t workers = !on_cpu ? std::min(count, 8 * units) : count < crowd ? 1 : units;
        return Grid(workers * frameworks::worker_size(target));
    };
    const Growth growth{to_int3(seed_), to_int3(tiles.counts()), bits_of_end(range_.low, true, volume_.type),
                        bits_of_end(range_.high, false, volume_.type)};
    const Brick& in = launch.inputs.front();

    kernel(launch, "begin")(workers_for(ceil_div(tiles.size(), 1024)), growth, launch.scratch);
    const Kernel advance = kernel(launch, "advance");
    Front front;
    for (; front.due() > 0; CancelScope::poll()) {
        // A GPU does a round sooner than it answers the host, so it is given several, which may find no work.
        const std::uint32_t rounds = on_cpu ? 1 : std::min(front.round + 5, 16U);
        for (std::uint32_t i = 0; i < rounds; ++i) {
            advance(workers_for(on_cpu ? front.due() : tiles.size()), in.memory, in.shape, growth,
                    launch.scratch, front.round + i, units > 1 ? crowd : UINT32_MAX, most_visits);
        }
        launch.scratch.read_bytes(&front, sizeof front, nullptr).get();
    }
    Partial words(front_words + front.reached * record_words);
    if (front.reached == 0) return words;
    kernel(launch, "collect")(workers_for(front.reached), growth, launch.scratch);
    launch.scratch.read_bytes(words.data(), words.size() * word_bytes, nullptr).get();
    return words;
}

void Flood::merge(std::int64_t time, std::int64_t channel, const Partial& partial) {
    frames_[{time, channel}] = partial;
}

void Flood::for_each_tile(std::int64_t time, std::int64_t channel,
                          const std::function<void(const Index&, const std::uint64_t*)>& visit) const {
    const Partial& words = frames_.at({time, channel});
    const Tiling tiles = tiles_in(volume_.extent);
    for (std::size_t record = front_words; record < words.size(); record += record_words)
        visit(tiles[static_cast<std::int64_t>(words[record])].start, &words[record + 1]);
}

Region Flood::box() const {
    Index low = seed_;
    Index last = seed_;
    const auto widen = [&](const Index& corner, const std::uint64_t* rows) {
        for (std::int64_t row = 0; row < tile_rows; ++row) {
            if (rows[row] == 0) continue;
            const Index at = corner + Index{0, row % tile.y, row / tile.y};
            low = {std::min(low.x, at.x + std::countr_zero(rows[row])), std::min(low.y, at.y),
                   std::min(low.z, at.z)};
            last = {std::max(last.x, at.x + tile.x - 1 - std::countl_zero(rows[row])), std::max(last.y, at.y),
                    std::max(last.z, at.z)};
        }
    };
    for (const auto& [frame, words] : frames_) for_each_tile(frame.first, frame.second, widen);
    return {low, last - low + Extent{1, 1, 1}};
}

Node painted(Graph& graph, const Value<Flood>& flood, const Index& first, VolumeInfo mask) {
    // A stage takes some volume. Were it the input, that would have to be kept or computed again.
    const Node one_voxel = graph.input(as_source(Volume({1, 1, 1}, PixelType::uint8)));
    return graph.map(std::make_shared<PaintTiles>(flood, first), {one_voxel}, std::move(mask));
}

}  // namespace volfilter::growing
