#pragma once

#include "plan/placement.hpp"

/// A rough model of time, from a table and never from a clock. It has only to rank ways of cutting a volume,
/// and none of those changes the result.
namespace volfilter {

double seconds_per_voxel(const Stage& stage, const Target& target);

/// Seconds that one brick spends in each phase. Phases of different bricks overlap.
struct Phases {
    double read = 0;
    double upload = 0;
    double compute = 0;
    double download = 0;
    double write = 0;
    /// The share of the device that reading or writing takes away: one core, if it is the host's processor.
    double crowding = 0;

    double sum() const { return read + upload + compute + download + write; }
    double longest() const;
    /// How many bricks can be under way to some purpose.
    int useful_carriers() const;
};

/// `target` and `placement` are null for a copy.
Phases estimate_phases(const Pass& pass, const Survey& survey, const Extent& brick, const Target* target,
                       const Placement* placement);

/// What no plan for a copy could beat.
double least_copy_seconds(const Pass& copy);

/// Seconds that a brick costs however small it is.
inline constexpr double brick_overhead = 1e-4;

/// Seconds to get memory ready for its first use. The pinned bytes are among the host's.
double allocation_seconds(std::size_t host_bytes, std::size_t pinned_bytes);

}  // namespace volfilter
