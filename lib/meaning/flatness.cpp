#include "meaning/flatness.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <span>
#include <unordered_map>

#include "core/tiling.hpp"

namespace volfilter::meaning {
namespace {

/// Real label maps lie between 0.71 and 0.97, and scans up to 0.43.
constexpr double least_flatness = 0.6;
/// Pieces that are spread over the volume stand for the rest, once they have so many voxels.
constexpr std::int64_t most_sampled = std::int64_t{1} << 27;
/// No atlas has so many labels, and objects that are as many are too small to be flat.
constexpr std::size_t most_values = 1 << 20;

/// Layers and shells are often numbered in their order, but there are few of them.
constexpr std::size_t most_ordered_labels = 16;

/// So many voxels besides the commonest value tell what kind of volume it is.
constexpr std::int64_t ample_evidence = 65536;

/// In HU, only air and lungs lie further below.
constexpr double far_from_zero = 300;

/// Counts, for each value, the voxels that have a next along x and those that equal it.
class Patches {
public:
    template <class T>
    void add_row(const T* row, std::int64_t length) {
        // Scans begin with many empty rows.
        const bool is_constant = std::memcmp(row, row + 1, (length - 1) * sizeof(T)) == 0;
        const T* const first = row;
        for (const T* const end = row + length; row != end && !has_fractions_;) {
            const T value = *row;
            const T* next =
                is_constant ? end : std::find_if(row + 1, end, [=](T other) { return other != value; });
            const std::int64_t flat = next - row - 1;
            const std::int64_t voxels = flat + (next != end ? 1 : 0);
            const bool is_inner = row != first && next != end;
            const bool is_step = is_inner && (row[-1] < value) == (value < *next);
            row = next;
            const auto number = static_cast<double>(value);
            if (std::isnan(number)) continue;
            has_fractions_ = number != std::floor(number);
            Count& count = counts_[number];
            const Count run{voxels, flat, is_inner ? 1 : 0, is_step ? 1 : 0};
            count += run;
            all_ += run;
            if (count.voxels > commonest_.voxels) commonest_ = count;
        }
    }

    std::int64_t evidence() const { return all_.voxels - commonest_.voxels; }
    double flatness() const {
        return static_cast<double>(all_.flat - commonest_.flat) /
               static_cast<double>(std::max<std::int64_t>(evidence(), 1));
    }
    bool are_labels() const { return !has_fractions_ && counts_.size() >= 3 && flatness() > least_flatness; }
    /// Whether there are many values, which lie between a lower and a higher one. Touching labels do so in up
    /// to half of their runs. So it takes far more runs, or else values that have no patches, as in a soft
    /// edge.
    bool are_a_ramp() const {
        const auto edges = std::ranges::count_if(counts_, [](const auto& one) {
            const Count& count = one.second;
            return 2 * count.steps > count.runs && 2 * count.flat < count.voxels;
        });
        const bool is_ordered = 4 * (all_.steps - commonest_.steps) > 3 * (all_.runs - commonest_.runs);
        return counts_.size() > most_ordered_labels && (is_ordered || 2 * edges > std::ssize(counts_));
    }
    /// The further from the line they are, the fewer voxels tell.
    bool are_surely_none() const {
        return has_fractions_ || (evidence() >= 4096 && flatness() < 0.3) ||
               (evidence() >= ample_evidence && flatness() < 0.5);
    }
    bool are_two_values() const { return !has_fractions_ && counts_.size() <= 2; }
    bool have_fractions() const { return has_fractions_; }
    bool are_a_scan() const { return are_surely_none() && (has_fractions_ || counts_.size() > 2); }
    bool are_full() const { return counts_.size() >= most_values; }

private:
    struct Count {
        std::int64_t voxels = 0;
        std::int64_t flat = 0;
        /// Those that have another on each side, and of them those between a lower and a higher value.
        std::int64_t runs = 0;
        std::int64_t steps = 0;

        void operator+=(const Count& more) {
            voxels += more.voxels;
            flat += more.flat;
            runs += more.runs;
            steps += more.steps;
        }
    };

    std::unordered_map<double, Count> counts_;
    Count all_;
    Count commonest_;
    bool has_fractions_ = false;
};

/// A few rows; or a chunk, as any part of one costs as much.
Extent piece_of(const Layout& layout, const Extent& volume) {
    const bool is_chunked = layout.access == Access::chunked;
    const bool in_order = layout.access == Access::sequential;
    Extent piece{in_order ? volume.x : 4096, 1, 1};
    if (is_chunked) piece.x = round_up(256, layout.chunk.x);
    piece.x = std::min(piece.x, volume.x);
    piece.y = std::min(is_chunked ? layout.chunk.y : ceil_div(in_order ? 65536 : 4096, piece.x), volume.y);
    piece.y = std::min(piece.y, ceil_div(1 << 20, piece.x));
    if (is_chunked) piece.z = std::min({layout.chunk.z, volume.z, ceil_div(1 << 20, piece.x * piece.y)});
    return piece;
}

/// Steps of this length visit each of `count` places once, and spread evenly from the first few on.
std::int64_t scattering_step(std::int64_t count) {
    auto step = static_cast<std::int64_t>(static_cast<double>(count) / std::numbers::phi);
    while (std::gcd(step, count) != 1) ++step;
    return step;
}

/// Reads until they are surely no labels, or until there is `enough` evidence.
Patches patches_of(Source& source, Messages& messages, std::int64_t enough) {
    const VolumeInfo& info = source.info();
    const bool in_order = source.layout().access == Access::sequential;
    const Tiling pieces{info.whole(), piece_of(source.layout(), info.extent)};
    const std::int64_t count = pieces.size() * info.times;
    const std::int64_t step = in_order ? 1 : scattering_step(count);
    const std::int64_t visits =
        in_order ? count : std::min(count, ceil_div(most_sampled, voxel_count(pieces.tile)));
    Volume held(pieces.tile, info.type);
    Patches patches;
    for (std::int64_t i = 0, place = in_order ? 0 : count / 2; i < visits && !patches.are_full();
         ++i, place = (place + step) % count) {
        if (i % 256 == 0) messages.check();
        const Region piece = pieces[place % pieces.size()];
        const VoxelSpan voxels = VoxelSpan::packed(held.mutable_frame(0).data, info.type, piece.extent);
        source.read(place / pieces.size(), piece, voxels);
        for (std::int64_t row = 0; row < piece.extent.y * piece.extent.z; ++row) {
            visit_type(info.type, [&]<class T>(T) {
                patches.add_row(reinterpret_cast<const T*>(voxels.data) + row * piece.extent.x,
                                piece.extent.x);
            });
            if (patches.are_surely_none() || patches.evidence() >= enough) return patches;
        }
    }
    return patches;
}

}  // namespace

std::optional<double> flatness_of_labels(Source& source, Messages& messages) {
    const Patches patches = patches_of(source, messages, std::numeric_limits<std::int64_t>::max());
    return patches.are_labels() ? std::optional(patches.flatness()) : std::nullopt;
}

bool is_flat_and_no_ramp(Source& source, Messages& messages) {
    const Patches patches = patches_of(source, messages, std::numeric_limits<std::int64_t>::max());
    return patches.are_labels() && !patches.are_a_ramp();
}

bool lies_far_below_zero(Source& source) {
    const VolumeInfo& info = source.info();
    if (lowest_value(info.type) > -far_from_zero) return false;
    // A row costs its chunk, or all that is compressed before it.
    const Access access = source.layout().access;
    const std::int64_t rows = access == Access::chunked ? 4 : 16;
    const std::int64_t depth =
        access == Access::sequential
            ? std::clamp<std::int64_t>((32 << 20) / (info.frame_bytes() / info.extent.z), 1, info.extent.z)
            : info.extent.z;
    const std::int64_t length = std::min<std::int64_t>(info.extent.x, 512);
    Volume row({length, 1, 1}, info.type);
    std::int64_t below = 0;
    std::int64_t above = 0;
    bool has_negatives = false;
    // Any slice of a CT has air or fat, so most other scans are told by their first rows.
    for (std::int64_t i = 0; i < rows && (i < 2 || has_negatives); ++i) {
        const std::int64_t z = i * depth / rows;
        const std::int64_t y = (depth < rows ? i * depth % rows : (i * 7 + 8) % rows) * info.extent.y / rows;
        source.read(0, {{0, y, z}, row.extent()}, row.mutable_frame(0));
        visit_type(info.type, [&]<class T>(T) {
            for (const T value : std::span(row.data<T>(), length)) {
                has_negatives |= static_cast<double>(value) < 0;
                below += static_cast<double>(value) < -far_from_zero ? 1 : 0;
                above += static_cast<double>(value) > far_from_zero ? 1 : 0;
            }
        });
    }
    return 5 * below > rows * length && below > 3 * above;
}

bool is_flat_or_two_valued(Source& source, Messages& messages) {
    const Patches patches = patches_of(source, messages, std::numeric_limits<std::int64_t>::max());
    return patches.are_labels() || patches.are_two_values();
}

bool belies_its_mark(Source& source, Messages& messages) {
    const VolumeInfo& info = source.info();
    if (info.content == Content::mask) return patches_of(source, messages, ample_evidence).are_a_scan();
    return info.content == Content::labels && !is_integer(info.type) &&
           patches_of(source, messages, ample_evidence).have_fractions();
}

}  // namespace volfilter::meaning
