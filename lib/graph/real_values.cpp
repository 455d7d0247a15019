#include "graph/real_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/tiling.hpp"
#include "platform/system.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

/// The narrowest native type that holds every stored value once it is scaled, if the scaling keeps integers.
std::optional<PixelType> scaled_integer_type(const VolumeInfo& info) {
    const auto [slope, intercept] = info.scaling;
    if (!is_integer(info.type) || slope != std::rint(slope) || intercept != std::rint(intercept)) return {};
    const double a = lowest_value(info.type) * slope + intercept;
    const double b = highest_value(info.type) * slope + intercept;
    using enum PixelType;
    for (const PixelType type : {uint8, int8, uint16, int16, int32, uint32}) {
        if (std::min(a, b) >= lowest_value(type) && std::max(a, b) <= highest_value(type)) return type;
    }
    return {};
}

class ConvertedSource final : public Source {
public:
    ConvertedSource(std::shared_ptr<Source> stored, PixelType type)
        : stored_(std::move(stored)), info_(stored_->info()), piece_(piece_extent()) {
        info_.type = type;
        info_.scaling = {};
    }

    const VolumeInfo& info() const override { return info_; }
    std::vector<std::string> files() const override { return stored_->files(); }
    Layout layout() const override {
        Layout layout = stored_->layout();
        layout.lending = Lending::none;
        layout.working_memory += piece_bytes() + piece_.x * sizeof(double);
        return layout;
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const auto memory = system::allocate(piece_bytes());
        Index corner;
        for (int axis = 0; axis < 3; ++axis) corner[axis] = region.start[axis] / piece_[axis] * piece_[axis];
        const Tiling pieces{{corner, region.end() - corner}, piece_};
        std::vector<double> values;
        for (std::int64_t i = 0; i < pieces.size(); ++i) {
            const Region piece = intersection(pieces[i], region);
            const VoxelSpan stored = VoxelSpan::packed(memory.get(), stored_->info().type, piece.extent);
            stored_->read(frame, piece, stored);
            values.resize(piece.extent.x);
            convert_rows(stored, values, into.part({piece.start - region.start, piece.extent}));
        }
    }

private:
    /// Whole chunks, so that none is decoded twice; and whole rows, unless that would be more than enough of
    /// those.
    Extent piece_extent() const {
        const Layout layout = stored_->layout();
        const Extent& chunk = layout.chunk;
        const std::int64_t width =
            layout.access == Access::chunked
                ? std::min(std::max(16 * chunk.x, round_up(1024, chunk.x)), info_.extent.x)
                : info_.extent.x;
        const std::int64_t rows = round_up(ceil_div(32768, width), chunk.y);
        return {width, std::min(rows, info_.extent.y), std::min(chunk.z, info_.extent.z)};
    }
    std::size_t piece_bytes() const { return voxel_count(piece_) * size_of(stored_->info().type); }

    void convert_rows(const ConstVoxelSpan& from, std::vector<double>& values, const VoxelSpan& to) const {
        for (std::int64_t z = 0; z < from.extent.z; ++z) {
            for (std::int64_t y = 0; y < from.extent.y; ++y) {
                visit_type(from.type, [&]<class T>(T) {
                    std::copy_n(reinterpret_cast<const T*>(from.row(y, z)), values.size(), values.begin());
                });
                scale(values);
                visit_type(to.type, [&]<class T>(T) {
                    std::transform(values.begin(), values.end(), reinterpret_cast<T*>(to.row(y, z)),
                                   [](double value) { return static_cast<T>(value); });
                });
            }
        }
    }

    void scale(std::vector<double>& values) const {
        const Scaling scaling = stored_->info().scaling;
        if (!scaling.is_identity()) {
            for (double& value : values) value = value * scaling.slope + scaling.intercept;
        }
        const double lowest = lowest_value(info_.type);
        const double highest = highest_value(info_.type);
        for (const double value : values) {
            if ((value < lowest || value > highest) && std::isfinite(value)) {
                throw VolumeError(fmt::format("this {} volume is taken as {}, which cannot hold its value {}",
                                              to_string(stored_->info().type), to_string(info_.type), value));
            }
        }
    }

    std::shared_ptr<Source> stored_;
    VolumeInfo info_;
    Extent piece_;
};

}  // namespace

PixelType real_type(const VolumeInfo& info) {
    const auto [slope, intercept] = info.scaling;
    if (info.scaling.is_identity() || !is_integer(info.type)) return info.type;
    const double largest = std::max(std::abs(lowest_value(info.type) * slope + intercept),
                                    std::abs(highest_value(info.type) * slope + intercept));
    const bool would_merge = std::abs(slope) <= largest * 0x1p-23;
    return scaled_integer_type(info).value_or(would_merge ? PixelType::float64 : PixelType::float32);
}

std::shared_ptr<Source> real_values(std::shared_ptr<Source> source) {
    if (source->info().scaling.is_identity()) return source;
    const PixelType type = real_type(source->info());
    return std::make_shared<ConvertedSource>(std::move(source), type);
}

std::shared_ptr<Source> native_values(std::shared_ptr<Source> source) {
    const VolumeInfo& info = source->info();
    PixelType type = PixelType::float32;
    if (!info.scaling.is_identity()) {
        type = scaled_integer_type(info).value_or(type);
    } else if (is_native(info.type)) {
        return source;
    } else if (is_integer(info.type)) {
        type = info.type == PixelType::int64 ? PixelType::int32 : PixelType::uint32;
    }
    return std::make_shared<ConvertedSource>(std::move(source), type);
}

}  // namespace volfilter
