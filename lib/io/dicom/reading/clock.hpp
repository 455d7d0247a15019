#pragma once

#include <span>
#include <vector>

#include "io/dicom/reading/series.hpp"

/// What the clocks and counters of a series tell, and how far they can be trusted.
namespace volfilter::io::dicom {

/// The slices at one position.
using Position = std::span<Slice>;

/// Makes the times of day run on over midnight and the end of summer time. Reorders the slices.
void unwind_clocks(Position position);

/// Lets Content Time count the volumes, where it parts them cleanly and instance numbers would mix them. It
/// may be no more than the time of reconstruction, so it gives no time step. Reorders the slices.
void count_by_content_time(const std::vector<Position>& positions);

/// A sorted slice whose clock or counter shows that its position lacks a time point which another has.
const Slice* first_out_of_step(const std::vector<Position>& positions);

/// Sets the time step or the frames' own times, and the gradients, from the sorted slices.
void describe_times(const Series& series, VolumeInfo& info);

}  // namespace volfilter::io::dicom
