#pragma once

#include <string>
#include <vector>

#include "volfilter/pipeline.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Compiles now what a pipeline's first run on each of the types would wait for, for this process and,
/// through the cache, for later ones. No types means uint8, int16, uint16 and float32.
///
/// The steps run on a small made-up volume of 1 mm voxels, so a step that would write a file is refused.
void prepare(const Pipeline& pipeline, const std::vector<PixelType>& types = {},
             const RunOptions& options = {});

/// The same for built-in steps by their names, such as {"median", "gaussian"}, each in its usual forms. No
/// names means the common steps, and "all" means every one.
void prepare_steps(const std::vector<std::string>& names = {}, const std::vector<PixelType>& types = {},
                   const RunOptions& options = {});

}  // namespace volfilter
#pragma GCC visibility pop
