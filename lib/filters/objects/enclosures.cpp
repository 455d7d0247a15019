#include "filters/objects/enclosures.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace volfilter::objects {
namespace {

/// Region 0 is all that lies beyond the border.
constexpr std::uint32_t beyond = 0;

/// Which regions of a frame touch.
class RegionGraph {
public:
    RegionGraph(std::uint32_t magnitude, ObjectTable& table, std::int64_t frame, Messages& messages) {
        std::vector<std::uint32_t> at_border;
        std::uint32_t count = 1;
        table.assign(frame, messages, [&](const Object& region) {
            if (count == UINT32_MAX)
                throw VolumeError("fill-holes: the labels are in more pieces than uint32 can number");
            if (region.is_marked) at_border.push_back(count);
            return count++;
        });
        labels.resize(count);
        const auto each_way = [&](const auto& link) {
            const auto touch = [&](std::uint32_t a, std::uint32_t b) {
                link(a, b);
                link(b, a);
            };
            for (const std::uint32_t region : at_border) touch(beyond, region);
            table.visit_contacts(
                frame, messages,
                [&](std::uint32_t region, std::uint32_t bits) {
                    labels[region] = (bits & magnitude) != 0 ? bits : 0;
                },
                touch);
        };
        begins_.resize(labels.size() + 1);
        each_way([&](std::uint32_t from, std::uint32_t /*to*/) { ++begins_[from]; });
        std::partial_sum(begins_.begin(), begins_.end(), begins_.begin());
        neighbours_.resize(begins_.back());
        each_way([&](std::uint32_t from, std::uint32_t to) { neighbours_[--begins_[from]] = to; });
    }

    std::span<const std::uint32_t> around(std::uint32_t region) const {
        return std::span(neighbours_).subspan(begins_[region], begins_[region + 1] - begins_[region]);
    }

    /// The fewest steps from the border to each region.
    std::vector<std::uint32_t> depths() const {
        std::vector<std::uint32_t> depths(labels.size(), UINT32_MAX);
        depths[beyond] = 0;
        std::vector<std::uint32_t> reached{beyond};
        for (std::size_t i = 0; i < reached.size(); ++i) {
            for (const std::uint32_t next : around(reached[i])) {
                if (depths[next] != UINT32_MAX) continue;
                depths[next] = depths[reached[i]] + 1;
                reached.push_back(next);
            }
        }
        return depths;
    }

    std::vector<std::uint32_t> labels;

private:
    std::vector<std::size_t> begins_;
    std::vector<std::uint32_t> neighbours_;
};

/// Sets of regions, whose latest unions can be undone.
class UndoableSets {
public:
    explicit UndoableSets(std::size_t count) : parents_(count), sizes_(count, 1) {
        std::iota(parents_.begin(), parents_.end(), 0);
    }

    std::uint32_t root_of(std::uint32_t region) const {
        while (parents_[region] != region) region = parents_[region];
        return region;
    }
    void unite(std::uint32_t a, std::uint32_t b) {
        a = root_of(a);
        b = root_of(b);
        if (a == b) return;
        if (sizes_[a] < sizes_[b]) std::swap(a, b);
        parents_[b] = a;
        sizes_[a] += sizes_[b];
        joined_.push_back(b);
    }
    std::size_t unions() const { return joined_.size(); }
    void undo_to(std::size_t unions) {
        for (; joined_.size() > unions; joined_.pop_back()) {
            const std::uint32_t child = joined_.back();
            sizes_[std::exchange(parents_[child], child)] -= sizes_[child];
        }
    }

private:
    std::vector<std::uint32_t> parents_;
    std::vector<std::uint32_t> sizes_;
    std::vector<std::uint32_t> joined_;
};

/// Finds what each label cuts off, from the sets that all other regions form. Several pieces of a label may
/// close a wall between them, so they are left out together. By halving the labels, a region is joined to its
/// neighbours once for each halving, and not once for each label.
class Enclosures {
public:
    Enclosures(const RegionGraph& graph, Messages& messages)
        : owners(graph.labels),
          graph_(graph),
          messages_(messages),
          depths_(graph.depths()),
          sets_(owners.size()),
          claims_(owners.size()),
          last_wall_(owners.size()) {
        std::vector<std::uint32_t> regions(owners.size());
        std::iota(regions.begin(), regions.end(), 0);
        std::ranges::stable_sort(regions, {}, label_of());
        const auto first_label = std::ranges::upper_bound(regions, 0U, {}, label_of());
        if (first_label == regions.end()) return;
        join({regions.begin(), first_label}, {first_label, regions.end()});
        search({first_label, regions.end()});
    }

    std::vector<std::uint32_t> owners;

private:
    using Regions = std::span<const std::uint32_t>;

    struct LabelOf {
        const RegionGraph* graph;
        std::uint32_t operator()(std::uint32_t region) const { return graph->labels[region]; }
    };
    LabelOf label_of() const { return {&graph_}; }

    void join(Regions regions, Regions left_out) {
        const std::uint32_t lowest = graph_.labels[left_out.front()];
        const std::uint32_t highest = graph_.labels[left_out.back()];
        for (const std::uint32_t region : regions) {
            if (++work_ % 65536 == 0) messages_.check();
            for (const std::uint32_t next : graph_.around(region)) {
                if (graph_.labels[next] < lowest || graph_.labels[next] > highest) sets_.unite(region, next);
            }
        }
    }

    /// All regions but these, which are in the order of their labels, have been joined.
    void search(Regions regions) {
        const std::uint32_t lowest = graph_.labels[regions.front()];
        if (lowest == graph_.labels[regions.back()]) return claim_behind(regions, lowest);
        const std::uint32_t middle = graph_.labels[regions[regions.size() / 2]];
        const auto cut = std::ranges::lower_bound(regions, std::max(middle, lowest + 1), {}, label_of());
        const Regions low(regions.begin(), cut);
        const Regions high(cut, regions.end());
        const std::size_t unions = sets_.unions();
        for (const auto& [joined, left_out] : {std::pair(high, low), std::pair(low, high)}) {
            join(joined, left_out);
            search(left_out);
            sets_.undo_to(unions);
        }
    }

    void claim_behind(Regions wall, std::uint32_t label) {
        const std::uint32_t outside = sets_.root_of(beyond);
        for (const std::uint32_t region : wall) {
            for (const std::uint32_t next : graph_.around(region)) {
                if (last_wall_[next] != label && sets_.root_of(next) != outside) claim_hole(next, label);
            }
        }
    }

    /// Of holes within each other, the inner one begins further from the border.
    void claim_hole(std::uint32_t first, std::uint32_t label) {
        std::vector<std::uint32_t> hole{first};
        last_wall_[first] = label;
        std::uint32_t depth = UINT32_MAX;
        for (std::size_t i = 0; i < hole.size(); ++i) {
            if (++work_ % 65536 == 0) messages_.check();
            depth = std::min(depth, depths_[hole[i]]);
            for (const std::uint32_t next : graph_.around(hole[i])) {
                if (graph_.labels[next] != label && std::exchange(last_wall_[next], label) != label)
                    hole.push_back(next);
            }
        }
        for (const std::uint32_t region : hole) {
            if (graph_.labels[region] != 0 || claims_[region] >= depth) continue;
            claims_[region] = depth;
            owners[region] = label;
        }
    }

    const RegionGraph& graph_;
    Messages& messages_;
    std::vector<std::uint32_t> depths_;
    UndoableSets sets_;
    /// For each region, the depth of the hole that gave it its owner.
    std::vector<std::uint32_t> claims_;
    /// For each region, the last label that it was found to lie behind.
    std::vector<std::uint32_t> last_wall_;
    std::uint64_t work_ = 0;
};

}  // namespace

void fill_enclosures(std::uint32_t magnitude, ObjectTable& table, std::int64_t frame, Messages& messages) {
    const RegionGraph graph(magnitude, table, frame, messages);
    const Enclosures found(graph, messages);
    std::uint32_t region = beyond;
    table.assign(frame, messages, [&](const Object& /*object*/) { return found.owners[++region]; });
}

}  // namespace volfilter::objects
