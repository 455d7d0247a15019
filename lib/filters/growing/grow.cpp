#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/partial_scale.hpp"
#include "filters/growing/front.hpp"
#include "filters/growing/spreading.hpp"
#include "filters/objects/objects.hpp"
#include "filters/voxelwise/range_words.hpp"
#include "frameworks/masks.hpp"
#include "frameworks/wide/terms.hpp"
#include "graph/point_in_image.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace {

std::string range_word(const Grow::Range& range) {
    return ValueText<Threshold::Level>::write(range).front();
}

/// Refuses a seed whose value is outside the range in every frame, and warns if it is in some.
class SeedCheck final : public Reduction, public TakesWideVoxels {
public:
    SeedCheck(const VolumeInfo& info, const Index& seed, const Grow::Range& range)
        : type_(info.type), frames_(info.frames()), seed_{seed, {1, 1, 1}}, range_(range) {}

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    double cost(const Target& /*target*/) const override { return 1e-3; }
    Region needs(std::size_t /*input*/, const Region& /*output*/) const override { return seed_; }

    Partial run(const Launch& launch) const override {
        if (!launch.region.contains(seed_)) return {};
        const Brick& in = launch.inputs.front();
        const auto index = [&](int axis) {
            const std::int64_t own = seed_.start[axis] - in.shape.origin.at(axis);
            return own < 0 ? own + in.shape.volume_extent.at(axis) : own;
        };
        const auto size = static_cast<std::int64_t>(size_of(type_));
        const std::int64_t first = index(0) + index(1) * in.shape.row_pitch + index(2) * in.shape.slice_pitch;
        RawMapping voxel(in.memory, MapMode::read, {{first * size, 0, 0}, {size, 1, 1}});
        Partial bits(1);
        std::memcpy(bits.data(), voxel.span().data, size);
        voxel.unmap();
        return bits;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        if (partial.empty()) return;
        visit_type(type_, [&]<class T>(T value) {
            std::memcpy(&value, partial.data(), sizeof value);
            using End = std::conditional_t<std::is_floating_point_v<T>, T, long double>;
            if (value >= static_cast<End>(range_.low) && value <= static_cast<End>(range_.high)) return;
            ++misses_;
            if (time == 0 && channel == 0) first_value_ = fmt::format("{}", +value);
        });
    }

    void finish(Messages& messages) override {
        if (misses_ == frames_) {
            throw VolumeError(
                fmt::format("the value at the seed, {}, is outside the range {}{}", first_value_,
                            range_word(range_), frames_ > 1 ? ", and so it is in every frame" : ""),
                {.step = "grow", .parameter = "range"});
        }
        if (misses_ == 0) return;
        messages.warn(
            fmt::format("grow: the value at the seed is outside the range {} in {} of {} frames, "
                        "which are therefore empty",
                        range_word(range_), misses_, frames_));
    }
    void restart() override { misses_ = 0; }

private:
    PixelType type_;
    std::int64_t frames_;
    Region seed_;
    Grow::Range range_;
    std::int64_t misses_ = 0;
    std::string first_value_;
};

/// Around the voxels of a mask that are not zero.
struct BoxFinder final : HostStage {
    bool reports() const override { return false; }
    void take(std::size_t /*input*/, std::int64_t /*frame*/, const Region& region,
              const ConstVoxelSpan& voxels) override {
        frameworks::widen_to_mask(box, region, voxels);
    }

    std::optional<Region> box;
};

/// The voxel that the point lies in.
Index voxel_of(const Point& seed, const VolumeInfo& info) {
    const Vec3<double> index = in_plane_of_image(seed, info.geometry, info.extent).in_voxels(info.geometry);
    const Vec3<double> nearest{std::floor(index.x + 0.5), std::floor(index.y + 0.5),
                               std::floor(index.z + 0.5)};
    Index voxel;
    for (int axis = 0; axis < 3; ++axis) {
        if (!(nearest[axis] >= 0 && nearest[axis] < static_cast<double>(info.extent[axis]))) {
            const std::string place =
                seed.unit() == Unit::vox
                    ? ""
                    : fmt::format(" (in RAS; that is voxel {},{},{})", nearest.x, nearest.y, nearest.z);
            throw ArgumentError(
                fmt::format("the seed {}{} lies outside the volume, whose {} voxels count from 0",
                            to_string(seed), place, to_string(info.extent)),
                {.parameter = "seed"});
        }
        voxel[axis] = static_cast<std::int64_t>(nearest[axis]);
    }
    return voxel;
}

Node mask_of_range(Graph& graph, const Node& input, const Grow::Range& range, const AnyValue& checked) {
    const auto end = [&](long double value) {
        return frameworks::wide::exact_number([=](std::int64_t /*channel*/) { return value; }, {checked});
    };
    const frameworks::Expression voxel(input);
    return frameworks::voxelwise(graph, voxel >= end(range.low) && voxel <= end(range.high), input,
                                 PixelType::uint8, Content::mask);
}

}  // namespace

void Grow::declare(Declaration<Grow>& step) {
    step.name = "grow";
    step.family = "Growing";
    step.summary = "A mask of the region around a seed that lies within a range";
    step.definition =
        "Gives uint8: 1 in the voxels that a path of values within the range, both ends included, connects "
        "to "
        "the seed's. That equals ITK's ConnectedThresholdImageFilter. NaN is in no range. A seed outside the "
        "volume is an error, and so is one whose value is outside the range. Each time point and channel is "
        "grown by itself; if the seed's value is outside the range in only some, those are empty, with a "
        "warning.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "grow 0,0,0mm --range 120..180";
    step.argument("seed", &Grow::seed, "Where the region begins. In a 2D image, x and y are enough");
    step.option("range", &Grow::range, "The values that belong to the region. It has to be given")
        .word_count = 2;
    step.option("connectivity", &Grow::connectivity, growing::neighbours_help);
    step.option("crop", &Grow::crop, "Give only the box around the region");
}

Node Grow::lower(Graph& graph, const Node& input) const {
    if (!range)
        throw ArgumentError("it needs the values that belong to the region, as --range LOW..HIGH",
                            {.parameter = "range"});
    if (!(range->low <= range->high))
        throw ArgumentError(fmt::format("a range goes from low to high, unlike {}", range_word(*range)),
                            {.parameter = "range"});
    objects::checked_connectivity(connectivity);
    const Index at = voxel_of(seed, input->info);
    const AnyValue checked = graph.reduce(std::make_shared<SeedCheck>(input->info, at, *range), {input});
    const Node within = mask_of_range(graph, input, *range, checked);
    const Node values = is_native(input->info.type) ? input : within;

    if (!growing::Flood::suits(graph, values)) {
        Node mask = growing::marked_objects(graph, within, at, connectivity);
        if (!crop) return mask;
        return Crop{graph.evaluate(graph.on_host(std::make_shared<BoxFinder>(), {mask})).box.value()}.lower(
            graph, mask);
    }
    const auto flood =
        graph.reduce(std::make_shared<growing::Flood>(values, at, values == input ? *range : Range{1, 1},
                                                      connectivity, checked),
                     {values});
    VolumeInfo mask = within->info;
    if (!crop) return growing::painted(graph, flood, {}, std::move(mask));
    const Region box = graph.evaluate(flood).box();
    mask.extent = box.extent;
    place_on(within->info, box.start, mask);
    return growing::painted(graph, flood, box.start, std::move(mask));
}

void ValueText<Grow::Range>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    const std::vector<std::string_view> words = ends_in(text);
    const auto end = [&](std::size_t which) {
        const std::optional<long double> number =
            words.size() == 2 ? text::to_exact_number(words[which]) : std::nullopt;
        if (!number)
            throw ArgumentError(fmt::format("'{}' is not two numbers, such as 100..200 or 100 200", text));
        return *number;
    };
    value = {end(0), end(1)};
}

std::vector<std::string> ValueText<Grow::Range>::write(const Value& value) {
    std::string word = range_word(value);
    return {word.replace(word.find(".."), 2, " ")};
}

}  // namespace volfilter
