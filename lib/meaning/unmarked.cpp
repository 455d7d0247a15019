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

/// The input that a volume has its values from. Null if there is none, or if the user has said what they are.
std::shared_ptr<Source> origin_of(const Work& work, const Node& node) {
    if (node->info.meaning.content_is_stated) return nullptr;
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

/// The real values of that input, if it still has the volume's content and may be looked at. Else null.
std::shared_ptr<Source> to_examine(const Work& work, const Node& node) {
    const auto origin = work.may_examine_inputs ? origin_of(work, node) : nullptr;
    if (!origin || origin->info().content != node->info.content) return nullptr;
    const auto* const elsewhere = dynamic_cast<const CanBeSampled*>(origin.get());
    if (elsewhere != nullptr) return elsewhere->samples ? real_values(elsewhere->samples) : nullptr;
    return can_be_read_twice(*origin) ? real_values(origin) : nullptr;
}

/// The same, unless anything tells what the values are.
std::shared_ptr<Source> unmarked_source(const Work& work, const Node& node) {
    const VolumeInfo& info = node->info;
    const bool is_known =
        info.content != Content::intensity || !info.meaning.unit.empty() || !info.meaning.gradients.empty();
    return is_known ? nullptr : to_examine(work, node);
}

std::optional<double> flatness_if_unmarked(Graph& graph, const Node& node) {
    const auto source = unmarked_source(graph.work(), node);
    return source ? flatness_of_labels(*source, graph.messages()) : std::nullopt;
}

}  // namespace

void pass_on_doubt(Graph& graph, const Node& input, const Node& result) {
    Work& work = graph.work();
    if (auto origin = origin_of(work, input)) work.unmarked[result] = std::move(origin);
}

bool looks_like_labels(Graph& graph, const Node& node) {
    const auto source = unmarked_source(graph.work(), node);
    return source && is_flat_and_no_ramp(*source, graph.messages());
}

bool has_ground_below_zero(Graph& graph, const Node& node) {
    const auto source = unmarked_source(graph.work(), node);
    return source && lies_far_below_zero(*source);
}

bool looks_like_labels_or_mask(Graph& graph, const Node& node) {
    const auto source = unmarked_source(graph.work(), node);
    return source && is_flat_or_two_valued(*source, graph.messages());
}

void require_no_unmarked_labels(Graph& graph, const Node& node) {
    const std::optional<double> flat = flatness_if_unmarked(graph, node);
    if (!flat) return;
    throw ArgumentError(
        fmt::format(
            "the input looks like labels, which interpolation would mix: it holds whole numbers, and "
            "{:.0f}% of them equal their neighbour. Put 'treat-as labels' or 'treat-as intensity' first, "
            "or give --interpolation",
            *flat * 100),
        {.remedy = "interpolation"});
}

void require_true_mark(Graph& graph, const Node& node) {
    const auto source = to_examine(graph.work(), node);
    if (!source || !belies_its_mark(*source, graph.messages())) return;
    const std::string_view content = to_string(node->info.content);
    throw ArgumentError(
        fmt::format(
            "the input's mark says '{0}', but its values are those of a scan or a map, so its header may be "
            "a copy of another's. Put 'treat-as intensity' first, or 'treat-as {0}' if the mark is right",
            content),
        {.remedy = "content"});
}

}  // namespace volfilter::meaning
