#pragma once

#include "filters/objects/object_table.hpp"

namespace volfilter::objects {

/// What a step does with the objects of a volume.
struct Treatment {
    Connection connection;
    Gives gives = Gives::labels;
    /// One that needs sizes names axes, if only an empty set of them.
    Marks marks{};
    /// Assigns the objects of a frame their values. Labels in one cell are numbered without it.
    std::function<void(ObjectTable& table, std::int64_t frame, Messages& messages)> judge{};
    /// What `judge` takes for itself.
    std::size_t judge_memory = 0;
    /// Said if neighbours of different values were joined.
    std::string mixed_warning{};
    /// Takes the place of `connection` in the frames whose values look like labels.
    std::optional<Connection> of_labels{};
};

/// Throws unless it is 6, 18 or 26.
int checked_connectivity(int connectivity);

/// Two passes over cells as large as the budget allows: one that finds the objects, and one that paints them.
Node treat_objects(Graph& graph, const Node& input, Treatment treatment);

}  // namespace volfilter::objects
