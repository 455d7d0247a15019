#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cluster/blocks.hpp"
#include "run/monitor.hpp"

/// The work on one block of a BlockPlan. The plan must have been given all that the block needs.
namespace volfilter::blocks {

/// Partial values on their way between processes: for each, its time, its channel, its length and itself.
using Partials = std::vector<std::uint64_t>;

Volume map(const BlockPass& pass, const Block& block, const RunOptions& options);
Partials reduce(const BlockPass& pass, const Block& block, const RunOptions& options);

/// Adds a block to what is known of its lines. `state` is empty for their first block.
void fold(const BlockPass& pass, const Block& block, std::vector<std::byte>& state,
          const RunOptions& options);
/// The result of the lines through a block, once all of their blocks are in `state`.
Volume outcome(const BlockPass& pass, const VolumeInfo& result, const Block& block,
               std::vector<std::byte>& state);

void merge(Reduction& reduction, std::span<const std::uint64_t> partials);

/// By `HasShares::condense`.
Partials condensed(const Reduction& reduction, std::span<const std::uint64_t> partials);

/// Gathers partial values, and adds up those that the reduction can.
class Sum {
public:
    explicit Sum(const Reduction& reduction) : adder_(dynamic_cast<const AddsPartials*>(&reduction)) {}

    void add(std::int64_t time, std::int64_t channel, const Reduction::Partial& partial);
    void add(std::span<const std::uint64_t> partials);
    const Partials& partials() const { return partials_; }

private:
    const AddsPartials* adder_;
    Partials partials_;
    std::map<std::int64_t, std::size_t> places_;  // by group
};

}  // namespace volfilter::blocks
