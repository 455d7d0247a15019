#include "pipeline/safe_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace volfilter {
namespace {

namespace fs = std::filesystem;

/// Bricks are written while later ones are still to be read, so nothing can be filtered in place.
void require_apart(const Volume& output, Source& source) {
    if (output.empty() || !source.layout().is_in_memory()) return;
    const std::byte* first = output.frame(0).data;
    const std::byte* other = source.lend(0, source.info().whole()).voxels.data;
    if (std::less{}(first, other + source.info().bytes()) &&
        std::less{}(other, first + output.info().bytes())) {
        throw ArgumentError("the output volume shares memory with an input; a filter cannot work in place");
    }
}

fs::path resolved(const std::string& path) {
    std::error_code ignored;
    const fs::path full = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    return full.has_filename() ? full : full.parent_path();
}

/// Whether replacing `output` would lose `other`: it is that file, or a folder above it.
bool covers(const fs::path& output, const std::string& other) {
    const fs::path inner = resolved(other);
    std::error_code ignored;
    return std::mismatch(output.begin(), output.end(), inner.begin(), inner.end()).first == output.end() ||
           fs::equivalent(output, inner, ignored);
}

}  // namespace

void require_safe_outputs(const Graph& graph, const RunOptions& options) {
    std::vector<Source*> sources;
    for (const Node& node : graph.nodes()) {
        if (node->source) sources.push_back(node->source.get());
    }
    std::vector<std::shared_ptr<Sink>> sinks = graph.attached();
    for (const Graph::Action& action : graph.actions()) {
        if (action.sink) sinks.push_back(action.sink);
    }
    std::vector<std::string> outputs;
    for (const std::shared_ptr<Sink>& sink : sinks) {
        if (const auto* in_memory = dynamic_cast<const VolumeSink*>(sink.get())) {
            for (Source* source : sources) require_apart(in_memory->volume(), *source);
        }
        for (const std::string& name : sink->files()) {
            const fs::path output = resolved(name);
            const auto is_covered = [&](const std::string& other) { return covers(output, other); };
            for (const std::string& other : outputs) {
                if (is_covered(other) || covers(resolved(other), name)) {
                    throw ArgumentError(fmt::format(
                        "the two outputs {} and {} are the same, or one lies within the other", other, name));
                }
            }
            outputs.push_back(name);
            std::error_code ignored;
            if (options.may_replace_input || !fs::exists(output, ignored)) continue;
            for (const Source* source : sources) {
                if (std::ranges::any_of(source->files(), is_covered)) {
                    throw ArgumentError(
                        fmt::format("{} would replace an input; name another output, or give --force", name));
                }
            }
        }
    }
}

}  // namespace volfilter
