#pragma once

#include "volfilter/prepare.hpp"

namespace volfilter::preparing {

/// As `volfilter prepare` takes them: the names of steps, or else a pipeline.
void prepare_words(const std::vector<std::string>& words, const Catalogue& steps,
                   const std::vector<PixelType>& types, const RunOptions& options);

}  // namespace volfilter::preparing
