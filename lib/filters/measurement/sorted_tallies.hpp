#pragma once

#include <array>
#include <functional>
#include <vector>

#include "filters/measurement/tally.hpp"
#include "platform/paged_array.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter {

/// Adds up tallies by their keys, however many there are and in whatever order they come, within a memory
/// budget. It is a merge sort: what a buffer holds is sorted and packed into a *run*, and runs of a similar
/// size are merged. Runs that pass the budget wait in a scratch file.
class SortedTallies {
public:
    static constexpr std::size_t least_memory = 2 * Pages::least_memory;
    using Visitor = std::function<void(std::uint64_t key, Tally)>;

    SortedTallies(TallyShape shape, std::size_t memory, const std::string& scratch, Messages& messages);

    void add(std::uint64_t key, Tally tally);
    /// Gives the total of each key, in ascending order.
    void finish(const Visitor& visit);

private:
    using Block = std::array<std::uint8_t, 1024>;
    struct Run {
        std::uint64_t first_block = 0;
        std::uint64_t tallies = 0;
        int merges = 0;  ///< that it has been through
    };
    class Reader;
    class Writer;

    void pack_buffer();
    /// Takes the last `count` runs.
    void merge(std::size_t count, const Visitor& visit);
    void merge_into_one(std::size_t count);

    TallyShape shape_;
    Messages& messages_;
    std::size_t capacity_;
    std::size_t most_to_merge_;
    /// A key, and where its tally begins in `buffer_`.
    std::vector<std::pair<std::uint64_t, std::size_t>> keys_;
    std::vector<std::uint64_t> buffer_;
    std::vector<Run> runs_;
    PagedArray<Block> blocks_;
    std::uint64_t next_block_ = 0;
};

}  // namespace volfilter
