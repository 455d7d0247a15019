#include "filters/render/survey.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>

#include "frameworks/rows.hpp"

namespace volfilter::render {
namespace {

constexpr std::int64_t most_points = 32768;
constexpr int bins = 1024;

Extent lattice_for(const Extent& volume) {
    Extent lattice = volume;
    while (voxel_count(lattice) > most_points) {
        std::int64_t& longest = lattice[lattice.x >= std::max(lattice.y, lattice.z) ? 0
                                        : lattice.y >= lattice.z                    ? 1
                                                                                    : 2];
        longest -= ceil_div(longest, 16);
    }
    return lattice;
}

/// The values at the points of a lattice.
class Survey final : public Reduction {
public:
    Survey(const VolumeInfo& volume, bool samples)
        : lattice(lattice_for(volume.extent)),
          values(voxel_count(lattice)),
          volume_(volume.extent),
          times_(volume.times),
          samples_(samples) {}

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    void restart() override {}
    bool interpolates() const override { return samples_; }
    double cost(const Target& /*target*/) const override { return 0.1; }
    std::size_t scratch(const Target& /*target*/, const Extent& extent) const override {
        return sizeof(float) * std::min(voxel_count(extent), voxel_count(lattice));
    }
    std::size_t host_memory() const override { return 4 * sizeof(float) * values.size(); }

    void rehearse(const Launch& launch) const override { kernel(launch); }
    /// A partial is a box of points, and then their values, two to a word.
    Partial run(const Launch& launch) const override {
        Region points;
        for (int axis = 0; axis < 3; ++axis) {
            points.start[axis] = points_before(axis, launch.region.start[axis]);
            points.extent[axis] = points_before(axis, launch.region.end()[axis]) - points.start[axis];
        }
        if (points.empty()) return {};
        Partial partial(6 + ceil_div(voxel_count(points.extent), 2));
        for (int axis = 0; axis < 3; ++axis) {
            partial[axis] = points.start[axis];
            partial[3 + axis] = points.extent[axis];
        }
        const Brick& in = launch.inputs.front();
        const Future<void> read =
            kernel(launch)(frameworks::row_grid(launch.target, points.extent), in.memory, in.shape,
                           to_int3(lattice), to_int3(points.start), to_int3(points.extent), launch.scratch);
        launch.scratch.read_bytes(&partial[6], sizeof(float) * voxel_count(points.extent), nullptr).get();
        read.get();
        return partial;
    }

    /// The time points take the rows in turn.
    void merge(std::int64_t time, std::int64_t /*channel*/, const Partial& partial) override {
        if (partial.empty()) return;
        const auto [x, y, z, width, height, depth] =
            *reinterpret_cast<const std::array<std::int64_t, 6>*>(partial.data());
        const auto* const found = reinterpret_cast<const std::byte*>(&partial[6]);
        for (std::int64_t i = 0; i < height * depth; ++i) {
            const std::int64_t row = (z + i / height) * lattice.y + y + i % height;
            if (row % times_ == time)
                std::memcpy(&values[row * lattice.x + x], found + sizeof(float) * i * width,
                            sizeof(float) * width);
        }
    }

    const Extent lattice;
    std::vector<float> values;

private:
    static Kernel kernel(const Launch& launch) {
        return frameworks::built_in(launch, "render/survey.cl", "survey");
    }

    /// Point i lies at (2i + 1) * side / (2 * points), rounded down.
    std::int64_t points_before(int axis, std::int64_t position) const {
        return ceil_div(2 * lattice[axis] * position, volume_[axis]) / 2;
    }

    Extent volume_;
    std::int64_t times_;
    bool samples_;
};

/// The values that a histogram has to cover. A few wild ones are left out, so that they do not crowd the rest
/// into one bin.
std::pair<double, double> bulk_of(const std::vector<float>& values) {
    float lowest = FLT_MAX;
    float highest = -FLT_MAX;
    std::vector<float> some;
    const float* const all = values.data();
    for (std::size_t i = 0, count = values.size(); i < count; ++i) {
        if (!(all[i] >= -FLT_MAX && all[i] <= FLT_MAX)) continue;
        lowest = all[i] < lowest ? all[i] : lowest;
        highest = all[i] > highest ? all[i] : highest;
        if (i % 13 == 0) some.push_back(all[i]);
    }
    if (some.empty()) return {lowest, highest};
    const auto tail = std::ssize(some) / 400;
    std::ranges::nth_element(some, some.begin() + tail);
    const double low = some[tail];
    std::ranges::nth_element(some, some.end() - 1 - tail);
    const double high = *(some.end() - 1 - tail);
    if (low == high) return {lowest, highest};
    return {std::max<double>(lowest, low - 8 * (high - low)),
            std::min<double>(highest, high + 8 * (high - low))};
}

/// Of all points, and of those on the lattice's faces.
struct Counts {
    std::array<double, bins> all{};
    std::array<double, bins> outer{};

    static double sum(const std::array<double, bins>& counts, int first) {
        return std::accumulate(counts.begin() + first, counts.end(), 0.0);
    }
    double share_of_faces(int first) const { return sum(outer, first) / std::max(sum(outer, 0), 1.0); }
    double share_of_all(int first) const { return sum(all, first) / sum(all, 0); }

    /// The bin below which that share of those from `first` on lie.
    int quantile(int first, double share) const {
        double left = share * sum(all, first);
        while (first < bins - 1 && (left -= all[first]) > 0) ++first;
        return first;
    }

    /// Otsu's split of the bins from `first` on: the middle between the means of its classes. 0 if there is
    /// none.
    double split(int first) const {
        const double count = sum(all, first);
        double total = 0;
        for (int i = first; i < bins; ++i) total += i * all[i];
        double best = 0;
        double middle = 0;
        double below = 0;
        double total_below = 0;
        for (int i = first; (below += all[i]) < count; ++i) {
            total_below += i * all[i];
            if (below == 0) continue;
            const double low = total_below / below;
            const double high = (total - total_below) / (count - below);
            const double apart = below * (count - below) * (high - low) * (high - low);
            if (apart > best) std::tie(best, middle) = std::pair(apart, (low + high) / 2);
        }
        return middle;
    }
};

Counts counts_of(const Survey& survey, double lowest, double bins_per_value) {
    Counts counts;
    double* const all = counts.all.data();
    double* const outer = counts.outer.data();
    const Extent& lattice = survey.lattice;
    const auto is_outer = [&](int axis, std::int64_t i) {
        return lattice[axis] > 3 && (i == 0 || i == lattice[axis] - 1);
    };
    for (std::int64_t row = 0; row < lattice.y * lattice.z; ++row) {
        const bool is_on_face = is_outer(1, row % lattice.y) || is_outer(2, row / lattice.y);
        const float* const values = &survey.values[row * lattice.x];
        for (std::int64_t x = 0; x < lattice.x; ++x) {
            if (!(values[x] >= -FLT_MAX && values[x] <= FLT_MAX)) continue;
            const double place = (values[x] - lowest) * bins_per_value + 0.5;
            const int bin = place < 0 ? 0 : place < bins ? static_cast<int>(place) : bins - 1;
            all[bin] += 1;
            outer[bin] += is_on_face || (lattice.x > 3 && (x == 0 || x == lattice.x - 1)) ? 1 : 0;
        }
    }
    return counts;
}

/// Where there is one value, or none. Unless that is 0, it is seen; and so is whatever the lattice has
/// missed.
Range range_about(double value, bool is_integer) {
    if (value == 0) return is_integer ? Range{0.5, 1} : Range{1e-12, 2e-12};
    return {value / 2, value};
}

Range range_from(const Survey& survey, bool is_integer) {
    const auto [lowest, highest] = bulk_of(survey.values);
    if (!(lowest < highest)) return range_about(lowest == highest ? lowest : 0, is_integer);
    const double width = (highest - lowest) / (bins - 1);
    Counts counts = counts_of(survey, lowest, 1 / width);

    // Bright faces about a dark inside are a ground, as in a picture by transmitted light.
    const int first_split = static_cast<int>(std::ceil(counts.split(0)));
    const bool is_dark = counts.share_of_faces(first_split) > 0.97 && counts.share_of_all(first_split) > 0.6;
    if (is_dark) {
        std::ranges::reverse(counts.all);
        std::ranges::reverse(counts.outer);
    }
    // Matter that covers much of the faces would be seen as a box, which hides what is in it.
    double split = counts.split(0);
    for (int tries = 0; tries < 4 && counts.share_of_faces(static_cast<int>(std::ceil(split))) > 0.2; ++tries)
        split = std::max(split, counts.split(static_cast<int>(std::ceil(split))));
    const double top = std::max<double>(counts.quantile(static_cast<int>(std::ceil(split)), 0.98), split + 1);
    // The ground's noise, from the spread of what lies below the split: its median, and four deviations.
    const double below = 1 - counts.share_of_all(static_cast<int>(std::ceil(split)));
    const double median = counts.quantile(0, 0.5 * below);
    const double ground =
        std::min(median + 4 * (counts.quantile(0, 0.84 * below) - median) + 1, split - (top - split) / 10);
    const double origin = is_dark ? highest : lowest;
    const double rise = is_dark ? -width : width;
    return {origin + split * rise, origin + top * rise, origin + ground * rise};
}

/// The commonest value at the lattice's corners.
float ground_of(const Survey& survey) {
    const Extent& lattice = survey.lattice;
    std::array<float, 8> corners{};
    for (int i = 0; i < 8; ++i) {
        const Index at{i % 2 * (lattice.x - 1), i / 2 % 2 * (lattice.y - 1), i / 4 * (lattice.z - 1)};
        corners[i] = survey.values[(at.z * lattice.y + at.y) * lattice.x + at.x];
    }
    return std::ranges::max(corners, {}, [&](float value) { return std::ranges::count(corners, value); });
}

/// Of a volume of a few whole values in flat patches, such as labels: of the objects on the commonest one's
/// side of the ground, the value of that which is nearest to it.
std::optional<float> faintest_object(const Survey& survey, float ground) {
    // Noise of a few counts reaches 0.37.
    constexpr double least_flatness = 0.4;
    struct Tally {
        std::size_t points = 0;
        std::size_t flat = 0;
        bool is_flat() const {
            return static_cast<double>(flat) > least_flatness * static_cast<double>(points);
        }
    };
    const std::vector<float>& values = survey.values;
    Tally all;
    for (std::size_t i = 0; i + 1 < values.size(); ++i) {
        all.points += values[i] != ground ? 1 : 0;
        all.flat += values[i] != ground && values[i] == values[i + 1] ? 1 : 0;
    }
    // Thin objects are not flat on a lattice, but they are too few to be noise.
    if (!all.is_flat() && 20 * all.points > values.size()) return std::nullopt;

    constexpr std::size_t few = 16;
    std::map<float, Tally> objects;
    for (std::size_t i = 0; i + 1 < values.size(); ++i) {
        if (values[i] == ground) continue;
        if (values[i] != std::floor(values[i]) || objects.size() > (all.is_flat() ? 256 : few))
            return std::nullopt;
        Tally& tally = objects[values[i]];
        tally.points += 1;
        tally.flat += values[i] == values[i + 1] ? 1 : 0;
    }
    if (objects.empty()) return std::nullopt;
    float faintest =
        std::ranges::max_element(objects, {}, [](const auto& one) { return one.second.points; })->first;
    for (const auto& [value, tally] : objects) {
        const bool is_nearer = (ground < value && value < faintest) || (faintest < value && value < ground);
        // The values of a soft edge come in pairs at most, where an object is symmetric.
        const bool has_patches = tally.points >= 8 && 2 * tally.flat > tally.points;
        if (is_nearer && (objects.size() <= few || has_patches)) faintest = value;
    }
    return faintest;
}

/// A histogram parts high numbers from low ones, which among labels would hide the first.
Range showing_all_objects(const Survey& survey, const Range& range) {
    const float ground = ground_of(survey);
    const std::optional<float> faintest =
        std::isfinite(ground) ? faintest_object(survey, ground) : std::nullopt;
    if (!faintest || (*faintest - range.low) * (range.high - range.low) > 0) return range;
    const double rise = static_cast<double>(*faintest) - ground;
    return {ground + rise / 2, *faintest, ground + rise / 10};
}

}  // namespace

Value<Range> usual_range(Graph& graph, const Node& volume, bool samples) {
    return graph.derive(
        [whole = is_integer(volume->info.type)](const Survey& survey) {
            const auto [low, high, ground] = showing_all_objects(survey, range_from(survey, whole));
            constexpr double most = FLT_MAX / 16;
            return Range{std::clamp(low, -most, most), std::clamp(high, -most, most),
                         std::clamp(ground, -most, most)};
        },
        graph.reduce(std::make_shared<Survey>(volume->info, samples), {volume}));
}

}  // namespace volfilter::render
