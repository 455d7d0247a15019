#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/dicom/reading/series.hpp"

/// A volume that frames cover in part, each at a place of its own: a slide, or a segmentation.
namespace volfilter::io::dicom {

struct Piece {
    Frame frame;
    Index start;
    /// The channel that it belongs to, unless it has samples for all.
    std::int64_t channel = 0;
    /// If not 0, its pixels that are not zero get this value, and the others are left as they are.
    std::int64_t label = 0;
};

/// What no piece covers is `background`. The pieces have one size and one format.
std::shared_ptr<Source> canvas_source(VolumeInfo info, std::vector<Piece> pieces, double background,
                                      const std::vector<std::string>& files, const ReadOptions& options);

/// Whether a piece has a pixel that is not zero where one of another channel has.
bool pieces_overlap(const std::vector<Piece>& pieces, const ReadOptions& options);

/// Places the tiles of one level of a slide, and sets the extent and the geometry. Each piece's channel
/// counts the optical paths or segments in the order in which a full tiling has them, or is -1 if the frames
/// name their own.
std::vector<Piece> place_tiles(const std::vector<Slice>& slices, const std::string& path,
                               const ReadOptions& options, VolumeInfo& info);

}  // namespace volfilter::io::dicom
