#include "platform/paged_array.hpp"

#include <algorithm>
#include <bit>

namespace volfilter {

Pages::Pages(std::size_t memory, std::filesystem::path scratch)
    : place_bits_(static_cast<int>(std::bit_width(std::max(memory, least_memory) / page_bytes)) - 1),
      scratch_(std::move(scratch)) {}

void Pages::fetch(std::uint64_t place, std::uint64_t number) {
    if (place >= slots_.size()) slots_.resize(place + 1);
    Slot& slot = slots_[place];
    if (!slot.bytes) slot.bytes = std::make_unique_for_overwrite<std::byte[]>(page_bytes);
    const std::span bytes(slot.bytes.get(), page_bytes);
    if (slot.changed) {
        if (!file_) file_ = File::scratch(scratch_);
        file_->write_at(slot.number * page_bytes, bytes);
        pages_in_file_ = std::max(pages_in_file_, slot.number + 1);
    }
    slot.changed = false;
    slot.number = UINT64_MAX;  // in case the read fails
    if (number < pages_in_file_) {
        file_->read_at(number * page_bytes, bytes);
    } else {
        std::ranges::fill(bytes, std::byte{0});
    }
    slot.number = number;
}

}  // namespace volfilter
