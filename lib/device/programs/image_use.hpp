#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/kernel.hpp"

namespace volfilter::detail {

/// What a kernel's own text does with images, apart from the library's files that it includes.
struct ImageUse {
    /// It calls `read_imagei`, `write_imageui` or their like itself, or may do so.
    bool reads_integers = false;
    bool writes_integers = false;
    /// It calls `vf_sample`, or may do so.
    bool samples = false;
    /// Those that it declares.
    std::vector<Sampler> samplers;

    static ImageUse of(const KernelSource& source);
};

struct CompiledKernel;

/// Makes the textures of one launch and its kernel fit each other, so that a kernel gets the same values
/// however the device stores them.
///
/// A kernel that calls the integer functions itself gets integer texels. Where the hardware cannot do what a
/// sampler says, `vf_sample` does, in a second program that is told the sampler. It cannot tell several
/// apart, so those get a copy in floats.
class TextureFit {
public:
    TextureFit(const CompiledKernel& kernel, const Argument* arguments, std::size_t count);

    /// What to launch with.
    const Argument& argument(std::size_t index) const { return arguments_[index]; }
    /// For the second program; empty if the kernel's own will do.
    const std::string& options() const { return options_; }

private:
    std::vector<Argument> arguments_;
    std::string options_;
    std::vector<std::shared_ptr<void>> held_;
    std::deque<Texture> copies_;
};

}  // namespace volfilter::detail
