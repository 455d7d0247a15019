// A kernel counts the different values within each label, and the host sorts those. So one pass serves any
// number of labels and percentiles.
#include <numeric>

#include "filters/measurement/percentiles.hpp"
#include "filters/measurement/ranks.hpp"
#include "filters/shape/columns.hpp"
#include "filters/shape/record_reduction.hpp"

namespace volfilter::shape {
namespace {

class ValueReduction final : public RecordReduction<Weight> {
public:
    ValueReduction(Graph& graph, const VolumeInfo& first, bool labels_first)
        : RecordReduction(graph, first, 1), labels_first_(labels_first) {}

    double cost(const Target& /*target*/) const override { return 64; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        constexpr std::size_t slot_bytes = 12;
        return RecordReduction::scratch(target, extent) +
               (2 * slot_bytes * groups(target) << share_bits(target));
    }

    void rehearse(const Launch& launch) const override { run(launch); }
    Partial run(const Launch& launch) const override {
        const Brick& values = launch.inputs[labels_first_ ? 1 : 0];
        const Brick& labels = launch.inputs[labels_first_ ? 0 : 1];
        const Kernel tally = frameworks::built_in(
            launch.with({values, labels}, nullptr), "shape/label_values.cl", "count_values",
            rank_options(values.type), {kernel_struct<Weight>("Record")});
        if (launch.is_rehearsal()) return {};
        const Target& target = launch.target;
        const std::int32_t bits = share_bits(target);
        const std::int64_t size =
            target.uses_cpu_schedule() ? 1 : frameworks::group_width * frameworks::group_rows(target);
        const auto enqueue = [&](std::int32_t first, std::int32_t count, std::uint32_t capacity) {
            return tally(size * std::min<std::int64_t>(groups(target), count), values.memory, values.shape,
                         labels.memory, labels.shape, to_int3(launch.region.start),
                         to_int3(launch.region.extent), bits, first, count, capacity, launch.scratch);
        };
        gather(launch, ceil_div(voxel_count(launch.region.extent), std::int64_t{1} << bits), enqueue);
        return {};
    }

    void finish(Messages& /*messages*/) override { records().sort(); }

private:
    /// The shares of all work-groups fit the records, even if no two voxels are alike.
    std::int32_t share_bits(const Target& target) const {
        const std::size_t each =
            std::clamp<std::size_t>(capacity() / target.device.info().compute_units, least_capacity, 1 << 15);
        return static_cast<std::int32_t>(std::bit_width(each)) - 1;
    }
    std::size_t groups(const Target& target) const {
        return std::min<std::size_t>(capacity() >> share_bits(target), target.device.info().compute_units);
    }

    bool labels_first_;
};

/// `order` has the places of the percents, from the least.
void add_percentiles(SortedRecords<Weight>::Reader& values, const Stretch& own, PixelType type,
                     const std::vector<double>& percents, const std::vector<std::size_t>& order,
                     TableRow& row) {
    const std::size_t first = row.size();
    row.resize(first + percents.size(), std::nanl(""));
    std::uint64_t count = 0;
    for (std::uint64_t i = own.begin; i < own.end; ++i) count += values[i].weight;
    if (count == 0) return;
    std::uint64_t at = own.begin;
    std::uint64_t before = 0;  // the voxels of the records before that
    for (const std::size_t which : order) {
        const double place = place_of_percent(percents[which], count);
        const std::uint64_t low = std::min(static_cast<std::uint64_t>(place), count - 1);
        while (before + values[at].weight <= low) before += values[at++].weight;
        const bool is_last = before + values[at].weight == low + 1 && at + 1 < own.end;
        const double below = value_of_rank(values[at].place, type);
        const double above = value_of_rank(values[is_last ? at + 1 : at].place, type);
        row[first + which] = interpolated(below, above, place - std::floor(place));
    }
}

}  // namespace

Value<LabelColumns> percentiles_by_label(Graph& graph, const Selection& groups, const Node& labels,
                                         const Node& values, std::vector<double> percents) {
    std::vector<std::size_t> order(percents.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t which) { return percents[which]; });
    const bool labels_first = values->info.frames() < groups.groups();
    const auto reduction = std::make_shared<ValueReduction>(graph, groups.input->info, labels_first);
    const auto columns = [order, percents = std::move(percents),
                          type = values->info.type](const ValueReduction& found) -> LabelColumns {
        return [=, sorted = SortedRecords<Weight>::Reader(found.sorted())](
                   std::int64_t group, std::uint32_t label, TableRow& row) mutable {
            add_percentiles(sorted, sorted.owned_by(owner_of(group, label)), type, percents, order, row);
        };
    };
    return graph.derive(columns, graph.reduce(reduction, labels_first ? std::vector{labels, values}
                                                                      : std::vector{values, labels}));
}

}  // namespace volfilter::shape
