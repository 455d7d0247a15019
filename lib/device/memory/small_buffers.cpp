#include "device/memory/small_buffers.hpp"

#include <algorithm>

#include "device/context.hpp"
#include "device/transfer.hpp"
#include "platform/system.hpp"

namespace volfilter::transfer {

SmallBuffers::SmallBuffers(Device device)
    : device_(std::move(device)),
      queue_(device_.native_queue()),
      page_bytes_(std::min<std::size_t>(16 << 10, device_.info().max_allocation)) {
    page_ = device_.info().shares_host_memory ? system::allocate(page_bytes_)
                                              : pinned_memory(device_, page_bytes_);
}

SmallBuffers::~SmallBuffers() {
    // A failure has nothing left to spoil, but the page must not be given back while it is being read.
    if (!written_.empty() && clFinish(queue_) != CL_SUCCESS) drain(device_);
}

RawBuffer SmallBuffers::buffer_of(const std::vector<std::byte>& contents) {
    if (device_.info().shares_host_memory || contents.empty() || contents.size() > page_bytes_ - used_)
        return RawBuffer::copy_of(device_, contents.data(), contents.size());
    RawBuffer buffer = working_buffer(device_, contents.size());
    rewrite(buffer, contents);
    return buffer;
}

void SmallBuffers::rewrite(const RawBuffer& buffer, const std::vector<std::byte>& contents) {
    if (contents.size() > page_bytes_ - used_)
        return buffer.write_bytes(contents.data(), contents.size(), nullptr).get();
    std::byte* staged = page_.get() + std::exchange(used_, used_ + contents.size());
    std::ranges::copy(contents, staged);
    written_.emplace_back(buffer).write_bytes(staged, contents.size(), nullptr);
}

std::vector<std::uint32_t> SmallBuffers::first_words(const std::vector<const RawBuffer*>& buffers) const {
    // The queue is in order, so the page has been sent by the time that these land in it.
    auto* const page = reinterpret_cast<std::uint32_t*>(page_.get());
    std::vector<std::uint32_t> words;
    while (words.size() < buffers.size()) {
        const std::size_t count = std::min(buffers.size() - words.size(), page_bytes_ / sizeof *page);
        std::vector<Future<void>> reads;
        reads.reserve(count);
        try {
            for (std::size_t i = 0; i < count; ++i)
                reads.push_back(buffers[words.size() + i]->read_bytes(page + i, sizeof *page, nullptr));
            for (const Future<void>& read : reads) read.get();
        } catch (...) {
            drain(device_);
            throw;
        }
        words.insert(words.end(), page, page + count);
    }
    return words;
}

void SmallBuffers::rewind() {
    written_.clear();
    used_ = 0;
}

}  // namespace volfilter::transfer
