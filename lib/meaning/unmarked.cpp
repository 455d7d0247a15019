#include "meaning/unmarked.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "graph/real_values.hpp"
#include "graph/sampled.hpp"
#include "graph/work.hpp"
#include "meaning/flatness.hpp"

namespace volfilter::meaning {
namespace {

/// The input that a volume has its values from, or null.
std::shared_ptr<Source> origin_of(const Work& work, const Node& node) {
    const VolumeInfo& info = node->info;
    const bool is_known = info.content != Content::intensity || info.meaning.content_is_stated ||
                          !info.meaning.unit.empty() || !info.meaning.gradients.empty();
    if (is_known) return nullptr;
    if (const auto found = work.unmarked.find(node); found != work.unmarked.end()) return found->second;
    for (const auto& [source, own] : work.sources) {
        if (own == node) return source;
    }
    return nullptr;
}

/// Only of arrays and of files is it known that a look at them costs little and uses up nothing.
bool can_be_read_twice(const Source& source) {
    if (source.layout().is_in_memory()) return true;
    const std::vector<std::string> files = source.files();
    std::error_code ignored;
    return !files.empty() && (std::filesystem::is_regular_file(files.front(), ignored) ||
                              std::filesystem::is_directory(files.front(), ignored));
}

}  // namespace

void pass_on_doubt(Graph& graph, const Node& input, const Node& result) {
    Work& work = graph.work();
    if (auto origin = origin_of(work, input)) work.unmarked[result] = std::move(origin);
}

void require_no_unmarked_labels(Graph& graph, const Node& node) {
    const Work& work = graph.work();
    auto origin = work.may_examine_inputs ? origin_of(work, node) : nullptr;
    const auto* const elsewhere = dynamic_cast<const CanBeSampled*>(origin.get());
    if (elsewhere != nullptr) origin = elsewhere->samples;
    if (!origin || (elsewhere == nullptr && !can_be_read_twice(*origin))) return;
    const std::optional<double> flat = flatness_of_labels(*real_values(origin), graph.messages());
    if (!flat) return;
    throw ArgumentError(
        fmt::format(
            "the input looks like labels, which interpolation would mix: it holds whole numbers, and "
            "{:.0f}% of them equal their neighbour. Put 'treat-as labels' or 'treat-as intensity' first, "
            "or give --interpolation",
            *flat * 100),
        {.remedy = "interpolation"});
}

}  // namespace volfilter::meaning
