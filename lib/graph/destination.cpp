#include "volfilter/destination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "volfilter/extend/graph.hpp"

namespace volfilter {

Destination::Destination(std::shared_ptr<Sink> sink)
    : write_([sink = std::move(sink)](Graph& graph, const Node& volume) {
          if (!sink) throw ArgumentError("the sink is a null pointer");
          graph.write(volume, sink);
      }) {}

void ValueText<Destination>::read(Destination& value, std::string_view text, const Catalogue& from) {
    const auto found = std::ranges::find(from.steps, "save", &StepInfo::name);
    if (found == from.steps.end())
        throw ArgumentError(fmt::format("'{}' is a file, and this catalogue writes none", text));
    const StepInfo* save = *found;
    const std::shared_ptr<void> filter = save->make();
    save->parameters.front().set(filter.get(), text, from);
    value.write_ = [save, filter](Graph& graph, const Node& volume) {
        save->lower(filter.get(), graph, volume);
    };
    value.path_ = text;
}

std::vector<std::string> ValueText<Destination>::write(const Destination& value) {
    if (value.path_.empty()) throw ArgumentError("a sink cannot be written as a word");
    return {value.path_};
}

}  // namespace volfilter
