#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "filters/segmentation/flood.hpp"
#include "frameworks/masks.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/wide/terms.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/segmentation.hpp"

namespace volfilter {
namespace {

/// The seed of a marker that is no label.
constexpr std::uint32_t bad_marker = Flood::outside - 1;

/// Keys sort in the order of flooding, with NaN last. `flip` is all ones where the highest go first.
template <class T>
std::uint32_t flooding_key(T height, std::uint32_t flip) {
    if constexpr (std::is_same_v<T, float>) {
        const auto bits = std::bit_cast<std::uint32_t>(height + 0.0F);  // -0 becomes 0
        return std::isnan(height) ? UINT32_MAX : (bits >> 31 != 0 ? ~bits : bits | 0x80000000) ^ flip;
    } else {
        return (static_cast<std::uint32_t>(height) -
                static_cast<std::uint32_t>(std::numeric_limits<T>::lowest())) ^
               flip;
    }
}

/// Takes the heights of every frame, and then the seeds. It floods a frame as soon as it has their last row.
class Flooding final : public HostStage {
public:
    Flooding(const VolumeInfo& info, const Watershed& how, Messages& messages)
        : extent_(info.extent),
          frames_(info.frames()),
          flip_(how.invert ? UINT32_MAX : 0),
          connectivity_(how.connectivity),
          messages_(messages) {}

    bool reports() const override { return false; }
    Access access(std::size_t input) const override {
        return input == 0 ? Access::random : Access::sequential;
    }
    std::size_t host_memory() const override { return cell_bytes() + Flood::bytes_for(extent_); }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        if (!memory_) memory_ = system::allocate(cell_bytes());
        input == 0 ? take_heights(frame, region, voxels) : take_seeds(frame, region, voxels);
    }
    void finish(Messages& messages) override {
        if (!has_marker_)
            messages.warn("watershed: there is no marker, or none within the mask, so the result is 0");
    }
    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(Flood::voxels_in(cells(frame), extent_).part(region), into);
    }

private:
    std::size_t cell_bytes() const { return Flood::cell_count(extent_) * frames_ * sizeof(std::uint32_t); }
    std::uint32_t* cells(std::int64_t frame) const {
        return reinterpret_cast<std::uint32_t*>(memory_.get()) + frame * Flood::cell_count(extent_);
    }

    void take_heights(std::int64_t frame, const Region& region, const ConstVoxelSpan& heights) const {
        const VoxelSpan keys = Flood::voxels_in(cells(frame), extent_).part(region);
        visit_type(heights.type, [&]<class T>(T) {
            if constexpr (is_native(pixel_type_of<T>())) {
                for (std::int64_t z = 0; z < region.extent.z; ++z) {
                    for (std::int64_t y = 0; y < region.extent.y; ++y) {
                        const auto* row = reinterpret_cast<const T*>(heights.row(y, z));
                        std::transform(row, row + region.extent.x,
                                       reinterpret_cast<std::uint32_t*>(keys.row(y, z)),
                                       [flip = flip_](T height) { return flooding_key(height, flip); });
                    }
                }
            }
        });
    }

    void take_seeds(std::int64_t frame, const Region& region, const ConstVoxelSpan& seeds) {
        if (!flood_) flood_ = std::make_unique<Flood>(cells(frame), extent_, connectivity_);
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            messages_.check();
            for (std::int64_t y = 0; y < region.extent.y; ++y) {
                const std::span row(reinterpret_cast<const std::uint32_t*>(seeds.row(y, z)), extent_.x);
                const Index start = region.start + Index{0, y, z};
                inspect(row, start);
                flood_->seed(start.y, start.z, row);
            }
        }
        if (region.end() != extent_) return;
        flood_->run(messages_);
        flood_.reset();
    }

    void inspect(std::span<const std::uint32_t> row, const Index& start) {
        std::uint32_t greatest = 0;  // plus 1, which leaves out the outside
        for (const std::uint32_t seed : row) greatest = std::max(greatest, seed + 1);
        has_marker_ = has_marker_ || greatest > 1;
        if (greatest != bad_marker + 1) return;
        throw VolumeError(fmt::format(
            "watershed: the marker at voxel {},{},{} is not a whole number from 0 to {}; "
            "'label' makes markers of a mask",
            std::find(row.begin(), row.end(), bad_marker) - row.begin(), start.y, start.z, bad_marker - 1));
    }

    Extent extent_;
    std::int64_t frames_;
    std::uint32_t flip_;
    int connectivity_;
    Messages& messages_;
    /// The cells of every frame, which hold keys and then labels.
    std::shared_ptr<std::byte> memory_;
    std::unique_ptr<Flood> flood_;
    bool has_marker_ = false;
};

frameworks::Expression seeds_of(const Node& markers, const Node& mask) {
    using frameworks::Expression;
    const auto word = [](std::uint32_t value) { return Expression(value).to(PixelType::uint32); };
    const Expression marker(markers);
    const Expression label = marker.to(PixelType::uint32);
    const Expression seed =
        Expression::where(label == marker && label < word(bad_marker), label, word(bad_marker));
    return mask ? Expression::where(frameworks::is_inside(mask), seed, word(Flood::outside)) : seed;
}

}  // namespace

void Watershed::declare(Declaration<Watershed>& step) {
    step.name = "watershed";
    step.family = "Segmentation";
    step.summary = "Grow markers over the volume, lowest values first";
    step.definition =
        "Gives uint32, or the markers' type if that has 64 bits: the label of the marker whose flood reaches "
        "each voxel first, with no lines between "
        "them, and 0 outside the mask or where none does. Labelled voxels wait in a queue, lowest value "
        "first, and each in turn labels its unlabelled neighbours and queues them, never below its own "
        "level. Ties go to the voxel that was queued first, and markers are queued in x-fastest order. NaN "
        "comes last. This is ITK's MorphologicalWatershedFromMarkers without lines, and "
        "skimage.segmentation.watershed up to ties. It runs on the host, and counts 4 bytes for each voxel, "
        "and 9 more for each of one time point and channel, against --memory.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example =
        "gaussian 2mm as smooth local-maxima 10mm label as seeds use @smooth watershed @seeds --invert "
        "--mask brain.nii.gz";
    step.argument("markers", &Watershed::markers, "Labels to grow, and 0 elsewhere").type = "volume";
    step.option("mask", &Watershed::mask, "Flood only where this is neither 0 nor NaN").type = "volume";
    step.option("invert", &Watershed::invert, "Highest values first, as for distances or bright objects");
    step.option("connectivity", &Watershed::connectivity, "A voxel's neighbours: 6, 18 or 26");
}

Node Watershed::lower(Graph& graph, const Node& input) const {
    namespace wide = frameworks::wide;
    if (connectivity != 6 && connectivity != 18 && connectivity != 26)
        throw ArgumentError(fmt::format("--connectivity is 6, 18 or 26, not {}", connectivity));
    if (Flood::cell_count(input->info.extent) > RisingQueue::most_voxels)
        throw ArgumentError(
            fmt::format("{} voxels are past the limit of 2^40", to_string(input->info.extent)));
    const Node labels = markers.exactly_on_grid_of(graph, input);
    if (labels->info.content == Content::mask)
        graph.messages().warn(
            "watershed: the markers are a mask, so all grow into one object; 'label' them first");
    const bool is_wide = !is_native(labels->info.type);
    const char* refusal =
        "watershed: a marker is not a whole number from 0 up; 'label' makes markers of a mask";
    const wide::Codes codes(
        graph, {is_wide ? wide::unchanged_in(graph, PixelType::uint64, labels, refusal) : labels});
    const Node seeds = frameworks::voxelwise(
        graph, seeds_of(codes[0], mask ? mask->exactly_on_grid_of(graph, input) : nullptr), input,
        PixelType::uint32);
    const Node heights = wide::Codes(graph, {input})[0];

    VolumeInfo output = frameworks::with_values(input->info, PixelType::uint32, Content::labels);
    output.meaning.label_names = labels->info.meaning.label_names;
    output.meaning.label_colours = labels->info.meaning.label_colours;
    Node flooded = graph.on_host(std::make_shared<Flooding>(heights->info, *this, graph.messages()),
                                 {heights, seeds}, output);
    if (!is_wide) return flooded;
    const Node numbers = codes.decoded(graph, flooded);
    return frameworks::voxelwise(graph, numbers, numbers, labels->info.type, Content::labels);
}

}  // namespace volfilter
