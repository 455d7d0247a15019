#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "volfilter/buffer.hpp"

namespace volfilter::transfer {

/// The tables and flags of a pass. On a GPU, making such a buffer and reading it into pageable memory take as
/// long as a filter does. So they are spares, and go through a page of pinned memory.
class SmallBuffers {
public:
    explicit SmallBuffers(Device device);
    SmallBuffers(const SmallBuffers&) = delete;
    SmallBuffers& operator=(const SmallBuffers&) = delete;
    ~SmallBuffers();

    /// It has these contents for the commands that are enqueued from now on.
    RawBuffer buffer_of(const std::vector<std::byte>& contents);
    /// Likewise, in a buffer that has room for them.
    void rewrite(const RawBuffer& buffer, const std::vector<std::byte>& contents);
    /// The first word of each buffer after the commands enqueued so far.
    std::vector<std::uint32_t> first_words(const std::vector<const RawBuffer*>& buffers) const;
    /// Says that all commands so far have ended, so that the page is free again.
    void rewind();

private:
    Device device_;
    _cl_command_queue* queue_;  // made on first use, which must not fall to the destructor
    std::size_t page_bytes_;
    std::shared_ptr<std::byte> page_;  // pinned, unless the device shares the host's memory
    std::size_t used_ = 0;
    std::vector<RawBuffer> written_;  // no spare is given back while a write to it may be under way
};

}  // namespace volfilter::transfer
