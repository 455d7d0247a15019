#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "filters/measurement/selection.hpp"
#include "filters/measurement/table_writer.hpp"
#include "filters/measurement/tally.hpp"

namespace volfilter {

/// Adds cells to the row of a label, or of its code if it has 64 bits. Rows come in order.
using LabelColumns = std::function<void(std::int64_t group, std::uint32_t label, TableRow& row)>;

/// A table with a row for each label, from a kernel that includes <measurement/by_label.cl>.
struct LabelTable {
    std::string step;
    std::string file;
    std::string options;
    TallyShape shape;
    /// The inputs whose labels are gathered, 0 or 1, each in a launch that has its place here for a
    /// parameter. The other input is the kernel's second.
    std::vector<std::size_t> labelled;
    /// Adds the values that follow the label.
    std::function<void(Tally, TableRow& row)> describe;
    /// Stands for the kernel where the other input is wide and holds no labels. It adds a piece of a row,
    /// whose voxels have one label, to a tally.
    std::function<void(std::uint64_t* tally, const Region& run, const std::uint64_t* others)> on_host{};
    /// Each adds a pass for further columns. It is given the inputs, with codes for labels of 64 bits.
    std::vector<std::function<Value<LabelColumns>(const std::vector<Node>& inputs)>> more{};
    /// If there are any, a column of them follows the label.
    std::optional<std::map<std::int64_t, std::string>> names{};
};

/// Adds the pass that fills it. The inputs are that of `groups`, whose mask is not read, and `other` unless
/// that is null.
void add_label_table(Graph& graph, const Selection& groups, const Node& other, LabelTable table,
                     TableWriter writer);

}  // namespace volfilter
