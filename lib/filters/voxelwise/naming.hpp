#pragma once

#include <string>

namespace volfilter {

/// Throws unless @name could stand for a volume or a transform.
void require_name(const std::string& name);

}  // namespace volfilter
