#pragma once

#include <cstdint>
#include <vector>

#include "volfilter/meaning.hpp"

namespace volfilter::pictures {

/// PALETTE_CYCLE in palette.cl. It is prime, so that labels 100, 256 or 1000 apart differ.
inline constexpr std::int64_t palette_cycle = 251;

/// The colour in which a label is drawn: the file's own, or else one that stands out from grey and from those
/// of the other labels. These depend on the number alone, and repeat after a cycle.
Meaning::Colour colour_of_label(const Meaning& meaning, std::int64_t label);

/// The same for a kernel, as the table that `colour_of_label` in <pictures/palette.cl> reads.
std::vector<std::uint32_t> palette_table(const Meaning& meaning);

}  // namespace volfilter::pictures
