#include "volfilter/preview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/common/chunked/calibration.hpp"
#include "io/png/png.hpp"
#include "platform/pending_file.hpp"

namespace volfilter {
namespace {

constexpr std::int64_t panel_side = 448;  // pixels, and the most cells along an axis
constexpr std::int64_t margin = 22;
constexpr std::int64_t picture_side = 2 * (panel_side + 2 * margin);

using Colour = std::array<std::uint8_t, 3>;

/// An index axis as it runs on the screen, rightwards or downwards.
struct ScreenAxis {
    int axis = 0;
    bool reversed = false;
    std::string letters;  ///< at its two ends
};

/// A slice or a projection, reduced to cells that each keep the largest of their voxels. A maximum does not
/// depend on the order in which regions arrive.
struct Panel {
    ScreenAxis across;
    ScreenAxis down;
    Region voxels;
    Extent cells;
    std::vector<float> values;

    Panel(ScreenAxis across_axis, ScreenAxis down_axis, const Extent& extent, bool projects)
        : across(std::move(across_axis)), down(std::move(down_axis)), voxels{{}, extent} {
        const int depth = 3 - across.axis - down.axis;
        if (!projects) {
            voxels.start[depth] = extent[depth] / 2;
            voxels.extent[depth] = 1;
        }
        for (int axis = 0; axis < 3; ++axis)
            cells[axis] = axis == depth ? 1 : std::min(extent[axis], panel_side);
    }

    std::int64_t cell_of(std::int64_t index, int axis) const {
        return (index - voxels.start[axis]) * cells[axis] / voxels.extent[axis];
    }

    template <class T>
    void add(const Region& region, const ConstVoxelSpan& from) {
        if (values.empty()) values.assign(voxel_count(cells), -std::numeric_limits<float>::infinity());
        const Region part = intersection(region, voxels);
        if (part.empty()) return;
        const ConstVoxelSpan inside = from.part({part.start - region.start, part.extent});
        for (std::int64_t z = 0; z < part.extent.z; ++z) {
            for (std::int64_t y = 0; y < part.extent.y; ++y) {
                const T* row = reinterpret_cast<const T*>(inside.row(y, z));
                float* to = &values[(cell_of(part.start.z + z, 2) * cells.y + cell_of(part.start.y + y, 1)) *
                                    cells.x];
                // cell_of(x), kept up by addition
                std::int64_t cell = cell_of(part.start.x, 0);
                std::int64_t rest = (part.start.x - voxels.start.x) * cells.x % voxels.extent.x;
                for (std::int64_t x = 0; x < part.extent.x; ++x) {
                    to[cell] = std::max(to[cell], static_cast<float>(row[x]));  // passes over NaN
                    if ((rest += cells.x) >= voxels.extent.x) {
                        rest -= voxels.extent.x;
                        ++cell;
                    }
                }
            }
        }
    }

    /// `u` and `v` run from 0 to 1, rightwards and downwards.
    float at(double u, double v) const {
        Index cell;
        for (const auto& [screen, share] : {std::pair(&across, u), std::pair(&down, v)}) {
            const auto index = static_cast<std::int64_t>(share * static_cast<double>(cells[screen->axis]));
            cell[screen->axis] = screen->reversed ? cells[screen->axis] - 1 - index : index;
        }
        return values[(cell.z * cells.y + cell.y) * cells.x + cell.x];
    }
};

/// Axial, coronal and sagittal as radiologists view them; or, with no anatomy, xy, xz and yz as stored.
std::vector<Panel> panels_for(const VolumeInfo& info) {
    const std::string orientation = info.geometry.orientation();
    const auto screen = [&](const std::string& ends, int plain_axis) {
        if (!has_anatomy(info)) return ScreenAxis{plain_axis, false, {' ', "XYZ"[plain_axis]}};
        const auto axis = static_cast<int>(orientation.find_first_of(ends));
        return ScreenAxis{axis, orientation[axis] == ends[0], ends};
    };
    return {{screen("RL", 0), screen("AP", 1), info.extent, false},
            {screen("RL", 0), screen("SI", 2), info.extent, false},
            {screen("AP", 1), screen("SI", 2), info.extent, false},
            {screen("RL", 0), screen("AP", 1), info.extent, true}};
}

/// Leaves out the lowest value, which is mostly padding, and half a percent at each end.
std::pair<double, double> window_of(std::span<const Panel> panels) {
    std::vector<float> values;
    for (const Panel& panel : panels) {
        std::ranges::copy_if(panel.values, std::back_inserter(values),
                             [](float value) { return std::isfinite(value); });
    }
    if (values.empty()) return {0, 1};
    std::ranges::sort(values);
    const std::span<const float> rest(std::ranges::upper_bound(values, values.front()), values.end());
    if (rest.empty()) return {values.front() - (values.front() > 0 ? 1.0 : 0.0), values.front()};
    const std::size_t tail = rest.size() / 200;
    const double low = rest[tail];
    const double high = rest[rest.size() - 1 - tail];
    // A few distinct values, as in a mask, must all stand out from the background.
    return {low >= high || low == rest[rest.size() / 10] ? values.front() : low, high};
}

Colour colour_of(float value, const std::pair<double, double>& window, bool is_label) {
    if (is_label && value != 0 && std::isfinite(value)) {
        const auto low_bits = static_cast<std::int64_t>(std::fmod(value, 0x1p32F));
        const auto hash = static_cast<std::uint32_t>(low_bits) * 0x9E37'79B1U;
        return {static_cast<std::uint8_t>(64 + (hash >> 24) % 192),
                static_cast<std::uint8_t>(64 + (hash >> 16 & 255) % 192),
                static_cast<std::uint8_t>(64 + (hash >> 8 & 255) % 192)};
    }
    const double level = is_label ? 0 : (value - window.first) / (window.second - window.first) * 255;
    const auto grey = static_cast<std::uint8_t>(level > 0 ? std::min(level + 0.5, 255.0) : 0);
    return {grey, grey, grey};
}

class Canvas {
public:
    std::span<const std::uint8_t> pixels() const { return pixels_; }

    void set(std::int64_t x, std::int64_t y, const Colour& colour) {
        std::ranges::copy(colour, &pixels_[(y * picture_side + x) * 3]);
    }

    /// Centred on (x, y).
    void letter(std::int64_t x, std::int64_t y, char letter) {
        // Seven rows of five bits each, drawn twice as large.
        constexpr std::string_view letters = "RLAPSIXYZM";
        constexpr std::array<std::array<std::uint8_t, 7>, 10> glyphs{{{30, 17, 17, 30, 20, 18, 17},
                                                                      {16, 16, 16, 16, 16, 16, 31},
                                                                      {14, 17, 17, 31, 17, 17, 17},
                                                                      {30, 17, 17, 30, 16, 16, 16},
                                                                      {15, 16, 16, 14, 1, 1, 30},
                                                                      {14, 4, 4, 4, 4, 4, 14},
                                                                      {17, 17, 10, 4, 10, 17, 17},
                                                                      {17, 17, 10, 4, 4, 4, 4},
                                                                      {31, 1, 2, 4, 8, 16, 31},
                                                                      {17, 27, 21, 21, 17, 17, 17}}};
        const std::size_t glyph = letters.find(letter);
        for (int i = 0; i < 14 * 10 && glyph != std::string_view::npos; ++i) {
            if ((glyphs[glyph][i / 20] >> (4 - i % 10 / 2) & 1) != 0)
                set(x - 5 + i % 10, y - 7 + i / 10, {255, 200, 60});
        }
    }

private:
    std::vector<std::uint8_t> pixels_ = std::vector<std::uint8_t>(picture_side * picture_side * 3, 32);
};

class PreviewSink final : public Sink {
public:
    PreviewSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }
    Layout layout() const override {
        std::size_t cells = 0;
        for (const Panel& panel : panels_) cells += voxel_count(panel.cells);
        // The cells, then the picture and its encoding; sorting the cells for a window takes less than those
        // two.
        return {.working_memory = cells * sizeof(float) + picture_side * picture_side * 7};
    }

    void begin(const VolumeInfo& info) override {
        info_ = info;
        panels_ = panels_for(info);
        output_ = std::make_unique<PendingFile>(path_, info.readers);
        if (info.frames() > 1) {
            io::warn(options_.on_warning,
                     fmt::format(
                         "{} shows the first time point and channel; pick others with --time and --channel",
                         path_));
        }
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        if (frame != 0) return;
        for (Panel& panel : panels_)
            visit_type(voxels.type, [&]<class T>(T) { panel.add<T>(region, voxels); });
    }

    void flush() override {
        if (panels_.empty()) return;
        const auto slices = window_of(std::span(panels_).first(3));
        auto projection = window_of(std::span(panels_).last(1));
        projection.first = std::min(projection.first, slices.first);
        Canvas canvas;
        for (int i = 0; i < 4; ++i) draw(canvas, i, i < 3 ? slices : projection);
        io::write_png(output_->file(), canvas.pixels(), picture_side, picture_side);
        output_->seal();
        panels_.clear();
    }

    void commit() override {
        flush();
        output_->commit();
        discard();
    }

    void discard() noexcept override {
        output_.reset();
        panels_.clear();
    }

private:
    /// All axes share one scale, at which the longest fills a panel.
    std::int64_t pixels_along(int axis) const {
        Vec3<double> size = info_.geometry.spacing();
        for (int i = 0; i < 3; ++i) size[i] *= static_cast<double>(info_.extent[i]);
        return std::clamp<std::int64_t>(
            std::lround(panel_side * size[axis] / std::max({size.x, size.y, size.z})), 1, panel_side);
    }

    void draw(Canvas& canvas, int number, const std::pair<double, double>& window) const {
        const Panel& panel = panels_[number];
        const std::int64_t width = pixels_along(panel.across.axis);
        const std::int64_t height = pixels_along(panel.down.axis);
        const std::int64_t left = picture_side / 4 * (number % 2 * 2 + 1) - width / 2;
        const std::int64_t top = picture_side / 4 * (number / 2 * 2 + 1) - height / 2;
        for (std::int64_t y = 0; y < height; ++y) {
            for (std::int64_t x = 0; x < width; ++x) {
                const float value = panel.at((x + 0.5) / width, (y + 0.5) / height);
                canvas.set(left + x, top + y, colour_of(value, window, info_.content == Content::labels));
            }
        }
        canvas.letter(left - margin / 2, top + height / 2, panel.across.letters[0]);
        canvas.letter(left + width + margin / 2, top + height / 2, panel.across.letters[1]);
        canvas.letter(left + width / 2, top - margin / 2, panel.down.letters[0]);
        canvas.letter(left + width / 2, top + height + margin / 2, panel.down.letters[1]);
        for (int i = 0; i < 3 && number == 3; ++i)
            canvas.letter(picture_side - 40 + 13 * i, picture_side - margin / 2, "MAX"[i]);
    }

    std::string path_;
    WriteOptions options_;
    VolumeInfo info_;
    std::vector<Panel> panels_;
    std::unique_ptr<PendingFile> output_;
};

}  // namespace

std::shared_ptr<Sink> create_preview(const std::string& png_path, const WriteOptions& options) {
    return std::make_shared<PreviewSink>(png_path, options);
}

}  // namespace volfilter
