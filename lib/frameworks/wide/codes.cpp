#include "frameworks/wide/codes.hpp"

#include <fmt/core.h>

#include <numeric>
#include <span>

#include "frameworks/rows.hpp"
#include "graph/work.hpp"

namespace volfilter::frameworks::wide {
namespace {

class Recoding final : public MapStage, public TakesWideVoxels {
public:
    Recoding(Value<Dictionary> dictionary, std::shared_ptr<const Dictionary> finder, bool decodes)
        : dictionary(std::move(dictionary)), finder(std::move(finder)), decodes(decodes) {}

    double cost(const Target& /*target*/) const override { return 32; }
    bool raises_flags() const override { return false; }
    std::vector<AnyValue> values() const override { return {dictionary}; }
    std::size_t table_bytes() const override {
        const std::size_t entries = finder->size();
        return sizeof(Header) + entries * sizeof(std::uint64_t) +
               (entries + most_buckets() + 1) * sizeof(std::uint32_t);
    }
    std::vector<std::byte> table() const override {
        return decodes ? table_by(dictionary->codes()) : table_by(dictionary->magnitudes());
    }

    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const Brick& out = *launch.output;
        built_in(launch, "frameworks/codes.cl", "recode",
                 fmt::format("-DWIDE_TYPE={} -DDECODES={:d}", number_of(finder->type()), decodes))(
            row_grid(launch.target, launch.region.extent), in.memory, in.shape, out.memory, out.shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), launch.table);
    }

    const Value<Dictionary> dictionary;
    const std::shared_ptr<const Dictionary> finder;
    const bool decodes;

private:
    /// As in codes.cl.
    struct Header {
        std::uint64_t first_key;
        std::uint32_t entries;
        std::uint32_t buckets = 0;
        std::uint32_t bucket_bits = 0;
        std::uint32_t padding = 0;
    };

    std::size_t most_buckets() const { return finder->size() + 1; }

    template <class Key>
    std::vector<std::byte> table_by(const std::vector<Key>& keys) const {
        Header header{keys[keys.size() > 1 ? 1 : 0], static_cast<std::uint32_t>(keys.size())};
        const auto bucket_of = [&](std::uint64_t key) {
            return (key - header.first_key) >> header.bucket_bits;
        };
        while (bucket_of(keys.back()) >= most_buckets()) ++header.bucket_bits;
        header.buckets = static_cast<std::uint32_t>(bucket_of(keys.back()) + 1);
        std::vector<std::uint32_t> before(header.buckets + 1);
        for (std::size_t i = 1; i < keys.size(); ++i) ++before[bucket_of(keys[i]) + 1];
        std::partial_sum(before.begin(), before.end(), before.begin());

        std::vector<std::byte> table;
        table.reserve(table_bytes());
        for (const std::span<const std::byte> part :
             {std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(finder->magnitudes())),
              std::as_bytes(std::span(finder->codes())), std::as_bytes(std::span(before))}) {
            table.insert(table.end(), part.begin(), part.end());
        }
        return table;
    }
};

}  // namespace

Codes::Codes(Graph& graph, std::vector<Node> volumes, double fill) : coded_(std::move(volumes)), fill_(fill) {
    const Node first = coded_.front();
    const PixelType type = first->info.type;
    if (is_native(type)) return;
    require_fill(Border::constant, fill, type, true);
    const auto info_of = [&](const Node& node) {
        return with_values(node->info, narrowed(type), node->info.content);
    };

    // A chain of such steps goes on with the codes that it has.
    const auto* before = dynamic_cast<const Recoding*>(first->stage.get());
    if (coded_.size() == 1 && before != nullptr && (fill == 0 || fill == before->finder->fill())) {
        dictionary_ = before->dictionary;
        finder_ = before->finder;
        coded_ = {graph.described_as(first->inputs.front(), info_of(first))};
    } else {
        const std::int64_t voxels =
            voxel_count(first->info.extent) * first->info.frames() * std::ssize(coded_);
        const auto finder = std::make_shared<Dictionary>(type, fill, voxels, graph.work().step);
        dictionary_ = graph.reduce(finder, coded_);
        finder_ = finder;
        for (Node& node : coded_)
            node = graph.map(std::make_shared<Recoding>(dictionary_, finder_, false), {node}, info_of(node));
    }
    if (fill != 0) fill_ = finder_->code_of_fill();
}

Node Codes::decoded(Graph& graph, const Node& picked) const {
    if (!finder_) return picked;
    return graph.map(std::make_shared<Recoding>(dictionary_, finder_, true), {picked},
                     with_values(picked->info, finder_->type(), picked->info.content));
}

}  // namespace volfilter::frameworks::wide
