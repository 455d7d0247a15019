#include "meaning/labels.hpp"

#include <fmt/core.h>

#include "frameworks/wide/codes.hpp"
#include "graph/work.hpp"
#include "volfilter/extend/reduction.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::meaning {
namespace {

/// Fails if a frame holds two values besides zero.
class OneLabel final : public Reduction {
public:
    explicit OneLabel(std::string refusal) : refusal_(std::move(refusal)) {}

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return 2 * sizeof(std::uint32_t);
    }
    Partial run(const Launch& launch) const override {
        const std::vector<std::uint32_t> words = frameworks::run_reduction(
            launch, frameworks::embedded("measurement/range.cl", "-DLEAVES_OUT_ZERO"), 0, 2);
        return {~words[0], words[1]};
    }
    void merge(std::int64_t time, std::int64_t channel, const Partial& ranks) override {
        if (ranks[0] > ranks[1]) return;
        const std::uint64_t known = labels_.try_emplace({time, channel}, ranks[0]).first->second;
        if (ranks[0] != known || ranks[1] != known)
            throw ArgumentError(refusal_, {.step = step, .remedy = "content"});
    }

    std::string step;

private:
    std::string refusal_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> labels_;
};

}  // namespace

Node fit_to_average(Graph& graph, const Node& node, const std::string& remedy) {
    using frameworks::Expression;
    if (node->info.content != Content::labels) return node;
    const auto check = std::make_shared<OneLabel>(fmt::format(
        "it would average labels, which gives values that are no labels; {}put 'treat-as intensity' "
        "first if they are plain numbers",
        remedy.empty() ? "" : remedy + ", or "));
    check->step = graph.work().step;
    // The voxels wait for the check, so that it runs if they are needed and before they are used.
    const Expression passed =
        Expression::of(graph.reduce(check, {frameworks::wide::Codes(graph, {node})[0]}),
                       [](const OneLabel& /*check*/, std::int64_t /*channel*/) { return 1; });
    return frameworks::voxelwise(graph, Expression::where(passed, node, node), node, node->info.type,
                                 Content::mask);
}

}  // namespace volfilter::meaning
