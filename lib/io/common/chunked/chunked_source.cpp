#include "io/common/chunked/chunked_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/cancelling.hpp"
#include "core/tiling.hpp"
#include "io/common/selection.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io {

static_assert(std::endian::native == std::endian::little,
              "these formats swap bytes for big-endian files only");

Workers::Workers(std::size_t bytes_each, std::int64_t tasks) : bytes_each_(bytes_each) {
    constexpr std::size_t allowance = std::size_t{16} << 20;
    // A second worker halves the time, which is worth going over the allowance for.
    const auto affordable = static_cast<std::int64_t>(
        bytes_each > allowance ? 1
                               : std::max<std::size_t>(2, allowance / std::max<std::size_t>(bytes_each, 1)));
    count_ = static_cast<int>(std::min<std::int64_t>({affordable, tasks, system::core_count(), 16}));
}

void Workers::run(std::int64_t tasks, const std::function<void(int, std::int64_t)>& body) const {
    std::atomic<std::int64_t> next{0};
    parallel_for(std::min<std::int64_t>(count_, tasks), [&](std::int64_t worker) {
        try {
            for (std::int64_t task = next++; task < tasks; task = next++) {
                CancelScope::poll();
                body(static_cast<int>(worker), task);
            }
        } catch (...) {
            next = tasks;
            throw;
        }
    });
}

ChunkedSource::ChunkedSource(VolumeInfo info, const std::string& name, std::vector<std::string> files)
    : info_(std::move(info)), files_(std::move(files)) {
    validate_header(info_, name);
}

int ChunkedSource::set_chunks(const Extent& chunk, std::size_t bytes_each) {
    for (int axis = 0; axis < 3; ++axis) chunk_[axis] = std::min(chunk[axis], info_.extent[axis]);
    workers_ = Workers(bytes_each, Tiling{info_.whole(), chunk_}.size());
    return workers_.count();
}

int ChunkedSource::set_chunks(const Extent& chunk, std::size_t bytes_each, ChunkFrames frames,
                              const std::string& scratch) {
    const int workers = set_chunks(chunk, bytes_each);
    frames = {std::min(frames.times, info_.times), std::min(frames.channels, info_.channels)};
    if (frames.times * frames.channels <= 8) return workers;  // a few passes cost less than a scratch file
    parted_.emplace(info_, frames, system::scratch_folder(scratch));
    frame_of_chunk_.resize(set_chunks(chunk, bytes_each + voxel_count(chunk_) * size_of(info_.type)));
    return workers_.count();
}

Layout ChunkedSource::layout() const {
    return {.access = Access::chunked, .chunk = chunk_, .working_memory = workers_.bytes()};
}

void ChunkedSource::read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
    Index corner;
    for (int axis = 0; axis < 3; ++axis) corner[axis] = region.start[axis] / chunk_[axis] * chunk_[axis];
    const Tiling chunks{{corner, region.end() - corner}, chunk_};
    if (parted_) parted_->turn_to(frame);
    workers_.run(chunks.size(), [&](int worker, std::int64_t number) {
        const Region whole = intersection({chunks[number].start, chunk_}, info_.whole());
        const Region part = intersection(whole, region);
        const VoxelSpan own = into.part({part.start - region.start, part.extent});
        if (parted_) {
            frame_of_chunk_[worker].resize(voxel_count(chunk_) * size_of(info_.type));
            const auto held = VoxelSpan::packed(frame_of_chunk_[worker].data(), info_.type, whole.extent);
            const auto decode = [&](std::int64_t each, const VoxelSpan& to) {
                read_part(worker, each, whole, to);
            };
            if (parted_->read(whole.start, held, decode))
                return copy_voxels(held.part({part.start - whole.start, part.extent}), own);
        }
        read_part(worker, frame, part, own);
    });
}

const std::vector<float>& float16_values() {
    static const std::vector<float> values = [] {
        std::vector<float> table(1 << 16);
        for (int bits = 0; bits < 1 << 15; ++bits) {
            const int exponent = bits >> 10;
            const int fraction = bits & 1023;
            table[bits] = exponent == 0   ? std::ldexp(static_cast<float>(fraction), -24)
                          : exponent < 31 ? std::ldexp(static_cast<float>(fraction + 1024), exponent - 25)
                          : fraction == 0 ? INFINITY
                                          : NAN;
            table[bits | 1 << 15] = -table[bits];
        }
        return table;
    }();
    return values;
}

void look_up_in_place(const VoxelSpan& floats, std::size_t index_size, const std::vector<float>& table) {
    for (std::int64_t number = 0; number < floats.extent.y * floats.extent.z; ++number) {
        std::byte* const row = floats.row(number % floats.extent.y, number / floats.extent.y);
        for (std::int64_t x = floats.extent.x - 1; x >= 0; --x) {
            auto index = std::to_integer<std::size_t>(row[x * index_size]);
            if (index_size == 2) index |= std::to_integer<std::size_t>(row[x * 2 + 1]) << 8;
            std::memcpy(row + x * sizeof(float), &table[index], sizeof(float));
        }
    }
}

void swap_bytes(std::byte* values, std::size_t count, std::size_t size) {
    const auto swap_all = [&]<class T>(T (*swapped)(T)) {
        for (std::byte* at = values; at != values + count * sizeof(T); at += sizeof(T)) {
            T value;
            std::memcpy(&value, at, sizeof value);
            value = swapped(value);
            std::memcpy(at, &value, sizeof value);
        }
    };
    if (size == 2) swap_all(+[](std::uint16_t value) { return __builtin_bswap16(value); });
    if (size == 4) swap_all(+[](std::uint32_t value) { return __builtin_bswap32(value); });
    if (size == 8) swap_all(+[](std::uint64_t value) { return __builtin_bswap64(value); });
}

}  // namespace volfilter::io
