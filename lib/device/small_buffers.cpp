#include "device/small_buffers.hpp"

#include <algorithm>

#include "device/context.hpp"
#include "device/transfer.hpp"

namespace volfilter::transfer {

SmallBuffers::SmallBuffers(Device device)
    : device_(std::move(device)),
      queue_(device_.native_queue()),
      page_bytes_(std::min<std::size_t>(16 << 10, device_.info().max_allocation)) {
    if (!device_.info().shares_host_memory) pinned_ = pinned_memory(device_, page_bytes_);
}

SmallBuffers::~SmallBuffers() {
    // A failure has nothing left to spoil, but the page must not be given back while it is being read.
    if (!written_.empty() && clFinish(queue_) != CL_SUCCESS) drain(device_);
}

RawBuffer SmallBuffers::buffer_of(const std::vector<std::byte>& contents) {
    if (!pinned_ || contents.empty() || contents.size() > page_bytes_ - used_)
        return RawBuffer::copy_of(device_, contents.data(), contents.size());
    std::byte* staged = pinned_.get() + std::exchange(used_, used_ + contents.size());
    std::ranges::copy(contents, staged);
    const RawBuffer& buffer = written_.emplace_back(working_buffer(device_, contents.size()));
    buffer.write_bytes(staged, contents.size(), nullptr);
    return buffer;
}

std::vector<std::uint32_t> SmallBuffers::first_words(const std::vector<const RawBuffer*>& buffers) const {
    std::vector<std::uint32_t> words(buffers.size());
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (buffers[i] == nullptr) continue;
        // The queue is in order, so the page has been sent by the time that this lands in it.
        auto* into = pinned_ ? reinterpret_cast<std::uint32_t*>(pinned_.get()) : &words[i];
        buffers[i]->read_bytes(into, sizeof *into, nullptr).get();
        words[i] = *into;
    }
    return words;
}

}  // namespace volfilter::transfer
