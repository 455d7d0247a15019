#include "filters/convolution/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/metric.hpp"
#include "device/transfer.hpp"
#include "graph/work.hpp"

namespace volfilter::convolution {
namespace {

constexpr std::int64_t max_weights = 1 << 26;

std::vector<float> floats_of(const Volume& volume) {
    std::vector<float> floats(voxel_count(volume.extent()) * volume.info().frames());
    visit_type(volume.type(), [&]<class T>(T) {
        std::transform(volume.data<T>(), volume.data<T>() + floats.size(), floats.begin(),
                       [](T value) { return static_cast<float>(value); });
    });
    return floats;
}

/// Brings a volume to the host. A partial value is a region's start and extent, and then its voxels.
class Download final : public Reduction {
public:
    explicit Download(const VolumeInfo& info) : volume_(info) {}

    const Volume& volume() const { return volume_; }

    bool reports() const override { return false; }
    void restart() override {}
    std::size_t host_memory() const override { return 2 * volume_.info().bytes(); }

    Partial run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const auto header = std::bit_cast<Header>(launch.region);
        Partial partial(header.begin(), header.end());
        partial.resize(header.size() + voxel_count(launch.region.extent) * size_of(in.type) / 8 + 1);
        transfer::fence(launch.target.device).get();
        const Index origin{in.shape.origin[0], in.shape.origin[1], in.shape.origin[2]};
        transfer::download({in.memory, in.type, in.shape.row_pitch, in.shape.slice_pitch},
                           launch.region.start - origin,
                           VoxelSpan::packed(reinterpret_cast<std::byte*>(&partial[header.size()]), in.type,
                                             launch.region.extent));
        return partial;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        Header header;
        std::copy_n(partial.begin(), header.size(), header.begin());
        const auto region = std::bit_cast<Region>(header);
        copy_voxels(ConstVoxelSpan::packed(reinterpret_cast<const std::byte*>(&partial[header.size()]),
                                           volume_.type(), region.extent),
                    volume_.mutable_frame(channel * volume_.info().times + time).part(region));
    }

private:
    using Header = std::array<std::uint64_t, 6>;

    Volume volume_;
};

void require_suitable(const VolumeInfo& kernel, const VolumeInfo& input, const std::string& step) {
    if (voxel_count(kernel.extent) * kernel.frames() > max_weights) {
        throw VolumeError(fmt::format("{}: a kernel of {} is past the limit of {} voxels in all", step,
                                      to_string(kernel.extent), max_weights));
    }
    if ((kernel.times != 1 && kernel.times != input.times) ||
        (kernel.channels != 1 && kernel.channels != input.channels)) {
        throw VolumeError(
            fmt::format("{}: the kernel has {} time point(s) and {} channel(s), and the volume {} and {}; it "
                        "needs as many, or one",
                        step, kernel.times, kernel.channels, input.times, input.channels));
    }
}

}  // namespace

std::optional<std::string> grid_mismatch(const VolumeInfo& kernel, const VolumeInfo& input) {
    if (!kernel.geometry.spacing_known || !input.geometry.spacing_known) return std::nullopt;
    const Metric own(kernel.geometry, kernel.extent);
    const Metric other(input.geometry, kernel.extent);
    for (int axis = 0; axis < 3; ++axis) {
        if (kernel.extent[axis] > 1 &&
            std::abs(own.spacing[axis] - other.spacing[axis]) > 0.01 * other.spacing[axis]) {
            return fmt::format("spacing is {:g}x{:g}x{:g}mm and the volume's {:g}x{:g}x{:g}mm", own.spacing.x,
                               own.spacing.y, own.spacing.z, other.spacing.x, other.spacing.y,
                               other.spacing.z);
        }
    }
    for (int axis = 0; axis < 3; ++axis) {
        const int next = (axis + 1) % 3;
        if (std::abs(own.cosines[axis][next] - other.cosines[axis][next]) > 0.02)
            return "axes meet at other angles than the volume's, as one of the grids is sheared";
    }
    return std::nullopt;
}

std::shared_ptr<const Weights> Weights::fetch(Graph& graph, const Operand& operand, const VolumeInfo& input,
                                              const std::string& step, Prepare prepare) {
    const std::size_t known_nodes = graph.work().nodes.size();
    const Node node = operand.volume(graph);
    const VolumeInfo& info = node->info;
    require_suitable(info, input, step);
    const auto checked = [step, prepare = std::move(prepare)](const Volume& volume) {
        std::vector<float> values = floats_of(volume);
        if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
            throw VolumeError(fmt::format("{}: the kernel holds NaN or an infinity", step));
        const auto count = static_cast<std::size_t>(voxel_count(volume.extent()));
        for (std::size_t first = 0; prepare && first < values.size(); first += count)
            prepare(std::span(values).subspan(first, count));
        return values;
    };
    // A source that the run reads anyway may be one that can be read only once.
    if (graph.work().nodes.size() > known_nodes)
        return std::make_shared<Weights>(Weights{step, info, checked(read(node->source))});
    const auto values = graph.derive([checked](const Download& all) { return checked(all.volume()); },
                                     graph.reduce(std::make_shared<Download>(info), {node}));
    return std::make_shared<Weights>(Weights{step, info, values});
}

Footprint::Footprint(std::shared_ptr<const Weights> all, bool correlates, Border border, const Extent& volume)
    : weights(std::move(all)), border(border), volume(volume) {
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t length = weights->info.extent[axis];
        for (std::int64_t i = 0; i < length; ++i) {
            const std::int64_t offset =
                fold_offset(correlates ? i - length / 2 : length / 2 - i, volume[axis], border);
            offsets_[axis].push_back(offset);
            reach[axis] = std::max(reach[axis], std::abs(offset));
        }
    }
}

std::vector<float> Footprint::values() const {
    const Extent box = size();
    std::vector<double> sums(voxel_count(box) * weights->info.frames());
    auto next = weights->values->begin();
    for (std::int64_t frame = 0; frame < weights->info.frames(); ++frame) {
        for (const std::int64_t z : offsets_.z) {
            for (const std::int64_t y : offsets_.y) {
                const std::int64_t middle =
                    ((frame * box.z + reach.z + z) * box.y + reach.y + y) * box.x + reach.x;
                for (const std::int64_t x : offsets_.x) sums[middle + x] += *next++;
            }
        }
    }
    return {sums.begin(), sums.end()};
}

}  // namespace volfilter::convolution
