#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A step's second input: a number, a volume, a source, or a volume of the same run by name.
class Operand {
public:
    Operand(double number = 0) : number_(number) {}
    Operand(Volume volume) : source_(as_source(std::move(volume))) {}
    Operand(std::shared_ptr<Source> source) : source_(std::move(source)) {}
    /// "input" is the pipeline's own input.
    static Operand named(const std::string& name);

    const std::optional<double>& number() const { return number_; }
    /// The volume, on whatever grid. Throws if this is a number.
    Node volume(Graph& graph) const;
    /// Throws, with both grids, unless the volume lies on the grid of `like`.
    Node on_grid_of(Graph& graph, const Node& like) const;
    /// The same two, but 64-bit values are not narrowed. See `WideInput::exact`.
    Node exact_volume(Graph& graph) const;
    Node exactly_on_grid_of(Graph& graph, const Node& like) const;

private:
    friend struct ValueText<Operand>;

    std::shared_ptr<Source> opened() const;
    Node checked_against(const Node& like, Node node) const;

    std::optional<double> number_;
    std::shared_ptr<Source> source_;
    /// A source serves one run at a time, so each use of a file after the first opens it anew.
    std::function<std::shared_ptr<Source>()> next_source_;
    std::string word_;  ///< "@name", or the path that it was opened from
};

VOLFILTER_VALUE_TEXT(Operand, "number|volume");

}  // namespace volfilter
#pragma GCC visibility pop
