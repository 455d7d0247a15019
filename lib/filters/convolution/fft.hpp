#pragma once

#include <memory>

#include "volfilter/buffer.hpp"

namespace volfilter::convolution {

/// The transforms between a block of floats and half of its spectrum, in place at the start of a buffer. Rows
/// have two floats more than the block is wide. Neither direction normalises.
class Fft {
public:
    /// Compiling one takes seconds, so the last few are kept. Any number of threads may use one.
    static std::shared_ptr<Fft> of(const Device& device, const Extent& block);
    static std::size_t bytes_for(const Extent& block) {
        return (block.x + 2) * block.y * block.z * sizeof(float);
    }

    virtual ~Fft() = default;
    /// These enqueue behind the device's kernels.
    virtual void forward(const Device& device, const RawBuffer& buffer) = 0;
    virtual void backward(const Device& device, const RawBuffer& buffer) = 0;
};

}  // namespace volfilter::convolution
