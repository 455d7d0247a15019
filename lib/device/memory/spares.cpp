#include "device/memory/spares.hpp"

#include <algorithm>

#include "device/memory/retirement.hpp"

namespace volfilter::detail {

std::optional<Spares::Spare> Spares::take(std::size_t bytes, const std::string& form) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(spares_.begin(), spares_.end(), [&](const Spare& spare) {
        return spare.bytes == bytes && spare.form == form;
    });
    if (found == spares_.end()) return std::nullopt;
    Spare spare = std::move(*found);
    spares_.erase(found);
    bytes_ -= bytes;
    return spare;
}

void Spares::put(Spare spare, std::size_t limit) {
    {
        const std::lock_guard lock(mutex_);
        bytes_ += spare.bytes;
        // One that is too large by itself goes first, and leaves the others.
        const auto place = spare.bytes > limit ? spares_.begin() : spares_.end();
        spares_.insert(place, std::move(spare));
    }
    trim(limit);
}

void Spares::trim(std::size_t limit) {
    const std::lock_guard lock(mutex_);
    for (; bytes_ > limit; spares_.pop_front()) {
        Spare& oldest = spares_.front();
        bytes_ -= oldest.bytes;
        // The buffer is being thrown away, so a failure has nothing left to spoil.
        if (oldest.host != nullptr &&
            oldest.mapped_on.enqueueUnmapMemObject(oldest.object, oldest.host) == CL_SUCCESS) {
            oldest.mapped_on.flush();
        }
        if (oldest.host == nullptr && !oldest.form.empty()) retirement::retire(std::move(oldest.object));
    }
}

}  // namespace volfilter::detail
