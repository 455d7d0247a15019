#pragma once

#include <string>
#include <string_view>

#include "volfilter/extend/stage.hpp"

/// The host's side of kernels/frameworks/words.cl.
namespace volfilter::frameworks {

/// The most workers that `word_grid` has for this many voxels.
std::int64_t word_workers(const Target& target, const Extent& box);
/// Of a WORD_KERNEL.
std::int64_t worker_size(const Target& target);
Grid word_grid(const Target& target, const Extent& box);

/// A kernel on those words, which takes voxels of `type` as unsigned integers. Types of one size share a
/// program.
Kernel mask_kernel(const Launch& launch, std::string_view file, const std::string& name,
                   PixelType type = PixelType::uint8, const std::string& options = {},
                   std::vector<KernelStruct> structs = {});

/// The bits of a voxel that decide whether it is zero.
constexpr std::uint32_t magnitude_bits(PixelType type) {
    return type == PixelType::float32 ? 0x7fffffff : 0xffffffff;
}

}  // namespace volfilter::frameworks
