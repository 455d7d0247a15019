#include "volfilter/operand.hpp"

#include <fmt/core.h>

#include <atomic>

#include "core/text.hpp"
#include "graph/broker.hpp"
#include "graph/work.hpp"

namespace volfilter {
namespace {

std::string name_in(const Work& work, const std::string& word) {
    if (work.broker != nullptr) work.broker->note_name(word);
    return word.substr(1);
}

std::shared_ptr<Source> brokered(const Work& work, const std::string& word, std::shared_ptr<Source> source) {
    return work.broker == nullptr || word.empty() ? source : work.broker->source_for(word, std::move(source));
}

}  // namespace

Operand Operand::named(const std::string& name) {
    Operand operand(std::shared_ptr<Source>{});
    operand.word_ = "@" + name;
    return operand;
}

std::shared_ptr<Source> Operand::opened() const {
    if (number_)
        throw ArgumentError(fmt::format("it takes a volume, and {} is a number", *number_),
                            {.value = fmt::format("{}", *number_)});
    return next_source_ ? next_source_() : source_;
}

Node Operand::volume(Graph& graph) const {
    const Work& work = graph.work();
    return word_.starts_with('@') ? graph.named(name_in(work, word_))
                                  : graph.input(brokered(work, word_, opened()));
}

Node Operand::exact_volume(Graph& graph) const {
    Work& work = graph.work();
    return word_.starts_with('@') ? work.exactly_named(name_in(work, word_))
                                  : work.exact_input(brokered(work, word_, opened()));
}

Node Operand::on_grid_of(Graph& graph, const Node& like) const {
    return checked_against(like, volume(graph));
}

Node Operand::exactly_on_grid_of(Graph& graph, const Node& like) const {
    return checked_against(like, exact_volume(graph));
}

Node Operand::checked_against(const Node& like, Node node) const {
    const VolumeInfo& a = like->info;
    const VolumeInfo& b = node->info;
    // A volume with no spacing makes no claim about where it lies.
    const bool placed = a.geometry.spacing_known && b.geometry.spacing_known;
    if (a.extent != b.extent || (placed && !same_grid(a.geometry, b.geometry, a.extent))) {
        const auto describe = [](const VolumeInfo& info) {
            return fmt::format("{}, {}", to_string(info.extent), to_string(info.geometry));
        };
        throw VolumeError(fmt::format(
            "{} lies on another grid; 'resample {}' brings one onto the other's:\n{} against {}{}",
            word_.empty() ? "the second volume" : word_, placed ? "--like" : "--size", describe(b),
            describe(a), describe(a) == describe(b) ? " (their axes are turned against each other)" : ""));
    }
    return node;
}

void ValueText<Operand>::read(Operand& value, std::string_view text, const Catalogue& from) {
    if (text::to_number(text)) {
        double number = 0;
        ValueText<double>::read(number, text, from);
        value = number;
    } else if (text.starts_with('@')) {
        value = Operand::named(std::string(text.substr(1)));
    } else if (from.open) {
        value = from.open(std::string(text));
        value.word_ = text;
        value.next_source_ = [first = value.source_, open = from.open, path = value.word_,
                              used = std::make_shared<std::atomic<bool>>(false)] {
            return used->exchange(true) ? open(path) : first;
        };
    } else {
        throw ArgumentError(fmt::format("'{}' is not a number, and this catalogue opens no files", text));
    }
}

std::vector<std::string> ValueText<Operand>::write(const Operand& value) {
    if (value.number_) return ValueText<double>::write(*value.number_);
    if (value.word_.empty()) throw ArgumentError("a volume in memory cannot be written as a word");
    return {value.word_};
}

}  // namespace volfilter
