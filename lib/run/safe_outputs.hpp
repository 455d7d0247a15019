#pragma once

#include <string>
#include <vector>

#include "graph/work.hpp"

/// The one place that knows all that a run reads and writes, and so what it may replace.
namespace volfilter {

/// A folder stands for all that is in it.
std::vector<std::string> files_read_by(const Work& work);

/// Who may read the graph's outputs: those who may read all of its volumes.
Readers readers_of(const Work& work);

/// Throws ArgumentError if two outputs collide, or one is in the memory of an input. Without `force`, it also
/// throws if an output would replace an input or a foreign file. `more` are outputs that no sink stands for.
void require_safe_outputs(const Work& work, bool force, const std::vector<std::string>& more = {});

/// That last check alone, for foreign files that have appeared during the run.
void require_no_foreign_files(const Work& work);

/// Such a sink is committed after the other.
bool lies_within_another(const Sink& sink, const Work& work);

}  // namespace volfilter
