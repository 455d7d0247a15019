#pragma once

#include <functional>
#include <span>

#include "volfilter/extend/stage.hpp"

namespace volfilter::frameworks::wide {

/// One row of a reduction's launch, in the host's memory. 64-bit values are measured there, since kernels
/// have neither doubles nor atomic operations of that width.
struct HostRow {
    template <class T = std::uint64_t>
    const T* of(std::size_t input) const {
        return reinterpret_cast<const T*>(inputs[input]);
    }
    /// Calls `body` for each place within the mask, which is the second input if there is one.
    template <class Body>
    void for_each(bool masked, Body body) const {
        const std::uint8_t* mask = masked ? of<std::uint8_t>(1) : nullptr;
        for (std::int64_t x = 0, end = length; x < end; ++x) {
            if (mask == nullptr || mask[x] != 0) body(x);
        }
    }

    Index start;
    std::int64_t length;
    std::span<const std::byte* const> inputs;
};

/// Shares the rows out among at most so many tasks, each of which takes its own in order.
void share_rows(const Launch& launch, std::size_t most_tasks,
                const std::function<void(std::size_t task, const HostRow&)>& take);

/// The host bytes that `fold_rows` takes.
std::size_t memory_to_fold(std::size_t words);

/// Each task takes its rows into `words` zeros of its own. Those are joined by `add`, or else summed.
using RowFolder = std::function<void(std::uint64_t* words, const HostRow&)>;
Reduction::Partial fold_rows(const Launch& launch, std::size_t words, const RowFolder& take,
                             const std::function<void(std::uint64_t*, const Reduction::Partial&)>& add = {});

}  // namespace volfilter::frameworks::wide
