#include "io/preview/page.hpp"

#include <algorithm>
#include <array>

#include "io/png/png.hpp"

namespace volfilter::io::preview {

class Page::PanelSink final : public Sink {
public:
    PanelSink(std::shared_ptr<Page> page, const Index& corner) : page_(std::move(page)), corner_(corner) {}

    void begin(const VolumeInfo& /*info*/) override {}
    void write(std::int64_t channel, const Region& region, const ConstVoxelSpan& voxels) override {
        for (std::int64_t y = 0; y < region.extent.y; ++y) {
            std::uint8_t* to =
                page_->pixel(corner_.x + region.start.x, corner_.y + region.start.y + y) + channel;
            const std::byte* from = voxels.row(y, 0);
            for (std::int64_t x = 0; x < region.extent.x; ++x) to[3 * x] = static_cast<std::uint8_t>(from[x]);
        }
    }

private:
    std::shared_ptr<Page> page_;
    Index corner_;
};

std::shared_ptr<Sink> Page::sink_for(const Region& pixels) {
    return std::make_shared<PanelSink>(shared_from_this(), pixels.start);
}

std::uint8_t* Page::pixel(std::int64_t x, std::int64_t y) {
    if (pixels_.empty()) pixels_.assign(3 * voxel_count(extent_), 32);
    return &pixels_[3 * (y * extent_.x + x)];
}

void Page::draw(const Sign& sign) {
    // Seven rows of five bits each, drawn twice as large.
    constexpr std::string_view letters = "RLAPSIXYZM-|";
    constexpr std::array<std::array<std::uint8_t, 7>, 12> glyphs{{{30, 17, 17, 30, 20, 18, 17},
                                                                  {16, 16, 16, 16, 16, 16, 31},
                                                                  {14, 17, 17, 31, 17, 17, 17},
                                                                  {30, 17, 17, 30, 16, 16, 16},
                                                                  {15, 16, 16, 14, 1, 1, 30},
                                                                  {14, 4, 4, 4, 4, 4, 14},
                                                                  {17, 17, 10, 4, 10, 17, 17},
                                                                  {17, 17, 10, 4, 4, 4, 4},
                                                                  {31, 1, 2, 4, 8, 16, 31},
                                                                  {17, 27, 21, 21, 17, 17, 17},
                                                                  {0, 0, 0, 31, 0, 0, 0},
                                                                  {0, 4, 4, 4, 4, 4, 0}}};
    constexpr std::array<std::uint8_t, 3> amber{255, 200, 60};
    const std::size_t glyph = letters.find(sign.letter);
    for (int i = 0; i < 14 * 10 && glyph != std::string_view::npos; ++i) {
        if ((glyphs[glyph][i / 20] >> (4 - i % 10 / 2) & 1) != 0)
            std::ranges::copy(amber, pixel(sign.x - 5 + i % 10, sign.y - 7 + i / 10));
    }
}

void Page::flush() {
    if (pixels_.empty()) return;
    for (const Sign& sign : signs_) draw(sign);
    write_png(output_.value().file(), pixels_, extent_.x, extent_.y);
    output_->seal();
    std::vector<std::uint8_t>().swap(pixels_);
}

void Page::commit() {
    flush();
    output_.value().commit();
    discard();
}

void Page::discard() noexcept {
    output_.reset();
    pixels_.clear();
}

}  // namespace volfilter::io::preview
