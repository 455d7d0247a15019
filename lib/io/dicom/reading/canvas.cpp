#include "io/dicom/reading/canvas.hpp"

#include <algorithm>
#include <map>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/pixels/decoder.hpp"

namespace volfilter::io::dicom {
namespace {

/// Channel, z, and the row and column in a grid of cells as large as a piece.
using Cell = std::array<std::int64_t, 4>;

Region region_of(const Piece& piece) {
    return {piece.start, {piece.frame.format().columns, piece.frame.format().rows, 1}};
}

/// The pieces that touch each cell.
std::map<Cell, std::vector<const Piece*>> cells_of(const std::vector<Piece>& pieces, bool by_channel) {
    std::map<Cell, std::vector<const Piece*>> cells;
    for (const Piece& piece : pieces) {
        const Region own = region_of(piece);
        const Index last = own.end() - Index{1, 1, 1};
        for (std::int64_t y = std::max<std::int64_t>(own.start.y, 0) / own.extent.y;
             y <= last.y / own.extent.y; ++y) {
            for (std::int64_t x = std::max<std::int64_t>(own.start.x, 0) / own.extent.x;
                 x <= last.x / own.extent.x; ++x)
                cells[{by_channel ? piece.channel : 0, own.start.z, y, x}].push_back(&piece);
        }
    }
    return cells;
}

bool is_void(const Region& region) {
    return std::min({region.extent.x, region.extent.y, region.extent.z}) < 1;
}

/// Gives `label` to the voxels whose pixels are not zero. Returns whether one of them had another.
template <class To>
bool paint(const Piece& piece, const std::byte* pixels, To label, const Region& part, const VoxelSpan& into) {
    const Region common = intersection(region_of(piece), part);
    const Index from = common.start - piece.start;
    const Index to = common.start - part.start;
    const std::int64_t count = common.extent.x;
    unsigned clashes = 0;
    const auto paint_rows = [&]<class From>(From) {
        for (std::int64_t y = 0; y < common.extent.y; ++y) {
            const From* in =
                reinterpret_cast<const From*>(pixels) + (from.y + y) * piece.frame.format().columns + from.x;
            To* out = reinterpret_cast<To*>(into.row(to.y + y, 0)) + to.x;
            for (std::int64_t x = 0; x < count; ++x) {
                clashes |= static_cast<unsigned>(in[x] != 0) & (out[x] != 0) & (out[x] != label);
                out[x] = in[x] != 0 ? label : out[x];
            }
        }
    };
    visit_type(piece.frame.format().type, paint_rows);
    return clashes != 0;
}

class CanvasSource final : public ChunkedSource {
public:
    CanvasSource(VolumeInfo info, std::vector<Piece> pieces, double background,
                 const std::vector<std::string>& files, const std::string& scratch)
        : ChunkedSource(std::move(info), files.at(0), files),
          pieces_(std::move(pieces)),
          cells_(cells_of(pieces_, true)),
          background_(background),
          decoder_(scratch) {
        std::size_t most = 0;
        for (const Piece& piece : pieces_) most = std::max(most, FrameDecoder::bytes_for(piece.frame));
        held_.resize(set_chunks(region_of(pieces_.front()).extent, most));
    }

private:
    void copy(const Piece& piece, const std::byte* pixels, std::int64_t sample, const Region& part,
              const VoxelSpan& into) const {
        const PixelFormat& format = piece.frame.format();
        const Region common = intersection(region_of(piece), part);
        const Index from = common.start - piece.start;
        const std::size_t stride = format.samples * size_of(format.type);
        gather(pixels + (from.y * format.columns + from.x) * stride + sample * size_of(format.type),
               {stride, format.columns * stride, 0}, into.part({common.start - part.start, common.extent}));
    }

    void read_part(int worker, std::int64_t channel, const Region& part, const VoxelSpan& into) override {
        visit_type(into.type, [&]<class T>(T) {
            for (std::int64_t y = 0; y < part.extent.y; ++y)
                std::fill_n(reinterpret_cast<T*>(into.row(y, 0)), part.extent.x, static_cast<T>(background_));
        });
        const PixelFormat& format = pieces_.front().frame.format();
        const auto cell = cells_.find({channel / format.samples, part.start.z, part.start.y / format.rows,
                                       part.start.x / format.columns});
        if (cell == cells_.end()) return;
        for (const Piece* piece : cell->second) {
            if (is_void(intersection(region_of(*piece), part))) continue;
            const std::byte* pixels = decoder_.pixels(piece->frame, held_[worker]);
            if (piece->label == 0) {
                copy(*piece, pixels, channel % format.samples, part, into);
                continue;
            }
            const auto as = [&]<class T>(T) {
                return paint(*piece, pixels, static_cast<T>(piece->label), part, into);
            };
            const bool clashes = into.type == PixelType::uint8    ? as(std::uint8_t{})
                                 : into.type == PixelType::uint16 ? as(std::uint16_t{})
                                                                  : as(std::int64_t{});
            if (clashes)
                refuse("{} is damaged: it says that its segments do not overlap, and they do",
                       piece->frame.path());
        }
    }

    std::vector<Piece> pieces_;
    std::map<Cell, std::vector<const Piece*>> cells_;
    double background_;
    FrameDecoder decoder_;
    std::vector<Decoded> held_;
};

}  // namespace

std::shared_ptr<Source> canvas_source(VolumeInfo info, std::vector<Piece> pieces, double background,
                                      const std::vector<std::string>& files, const ReadOptions& options) {
    const PixelFormat& first = pieces.front().frame.format();
    for (const Piece& piece : pieces) {
        const PixelFormat& own = piece.frame.format();
        if (own.columns != first.columns || own.rows != first.rows || own.samples != first.samples ||
            own.type != first.type) {
            refuse("{} and {} are parts of one picture, and differ in the size or type of their frames",
                   pieces.front().frame.path(), piece.frame.path());
        }
    }
    return std::make_shared<CanvasSource>(std::move(info), std::move(pieces), background, files,
                                          options.scratch);
}

bool pieces_overlap(const std::vector<Piece>& pieces, const ReadOptions& options) {
    FrameDecoder decoder(options.scratch);
    Decoded held;
    std::vector<std::uint16_t> owners;
    for (const auto& [cell, touching] : cells_of(pieces, false)) {
        if (touching.size() < 2) continue;
        const Extent size = region_of(*touching.front()).extent;
        const Region part{{cell[3] * size.x, cell[2] * size.y, cell[1]}, size};
        decoder.pixels(touching.front()->frame, held);  // a false size is found out before it takes memory
        owners.assign(voxel_count(size), 0);
        for (const Piece* piece : touching) {
            if (!is_void(intersection(region_of(*piece), part)) &&
                paint(*piece, decoder.pixels(piece->frame, held),
                      static_cast<std::uint16_t>(piece->channel + 1), part,
                      VoxelSpan::packed(reinterpret_cast<std::byte*>(owners.data()), PixelType::uint16,
                                        size))) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace volfilter::io::dicom
