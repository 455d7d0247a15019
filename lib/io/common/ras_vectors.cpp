#include "io/common/ras_vectors.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "io/common/forwarding_sink.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"

namespace volfilter::io {
namespace {

/// Its type is never narrower.
VolumeInfo fit_for_negating(VolumeInfo info) {
    using enum PixelType;
    if (!std::exchange(info.scaling, {}).is_identity()) {
        info.type = size_of(info.type) == 8 ? float64 : float32;
    } else if (lowest_value(info.type) == 0) {
        info.type = info.type == uint8 ? int16 : info.type == uint16 ? int32 : int64;
    }
    return info;
}

template <class To, class From>
To component_as(From stored, const Scaling& scaling, bool negates) {
    const auto value = scaling.is_identity()
                           ? static_cast<To>(stored)
                           : static_cast<To>(static_cast<double>(stored) * scaling.slope + scaling.intercept);
    if constexpr (std::is_integral_v<To>) {
        if ((std::is_unsigned_v<From> && value < 0) || (negates && value == std::numeric_limits<To>::min())) {
            refuse("a vector's component of {} does not fit {} in both RAS and LPS; cast it to float32",
                   +stored, to_string(pixel_type_of<To>()));
        }
    }
    return negates && value != 0 ? static_cast<To>(-value) : value;
}

/// The rows of both may begin at the same places, as each is converted from its end.
void swap_ras_and_lps(const VolumeInfo& info, std::int64_t frame, const ConstVoxelSpan& from,
                      const VoxelSpan& to) {
    const bool negates = frame / info.times < 2;
    const auto convert = [&]<class From, class To>(From stored, To /*type*/) {
        if constexpr (std::is_signed_v<To> && sizeof(To) >= sizeof(From)) {
            for (std::int64_t row = 0; row < to.extent.y * to.extent.z; ++row) {
                const std::byte* const in = from.row(row % to.extent.y, row / to.extent.y);
                std::byte* const out = to.row(row % to.extent.y, row / to.extent.y);
                for (std::int64_t x = to.extent.x - 1; x >= 0; --x) {
                    std::memcpy(&stored, in + x * sizeof(From), sizeof(From));
                    const To value = component_as<To>(stored, info.scaling, negates);
                    std::memcpy(out + x * sizeof(To), &value, sizeof(To));
                }
            }
        }
    };
    visit_type(from.type, [&](auto a) { visit_type(to.type, [&](auto b) { convert(a, b); }); });
}

class RasVectorSource final : public Source, public Checksummed {
public:
    explicit RasVectorSource(std::shared_ptr<Source> stored)
        : stored_(std::move(stored)), info_(fit_for_negating(stored_->info())) {}

    const VolumeInfo& info() const override { return info_; }
    std::vector<std::string> files() const override { return stored_->files(); }
    Layout layout() const override {
        Layout layout = stored_->layout();
        layout.lending = Lending::none;
        return layout;
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        VoxelSpan narrow = into;
        narrow.type = stored_->info().type;
        stored_->read(frame, region, narrow);
        swap_ras_and_lps(stored_->info(), frame, narrow, into);
    }

    void verify_rest() override {
        if (auto* checksummed = dynamic_cast<Checksummed*>(stored_.get())) checksummed->verify_rest();
    }

private:
    std::shared_ptr<Source> stored_;
    VolumeInfo info_;
};

class RasVectorSink final : public ForwardingSink {
public:
    RasVectorSink(std::shared_ptr<Sink> sink, bool (*is_stored_in_ras)(const VolumeInfo&))
        : ForwardingSink(std::move(sink)), is_stored_in_ras_(is_stored_in_ras) {}

    void begin(const VolumeInfo& info) override {
        rows_.clear();
        if (!is_stored_in_ras_(info)) return ForwardingSink::begin(info);
        given_ = info;
        const VolumeInfo stored = fit_for_negating(info);
        type_ = stored.type;
        ForwardingSink::begin(stored);
        rows_.resize(std::max<std::size_t>(64 << 10, info.extent.x * size_of(type_)));
    }

    Layout layout() const override {
        Layout layout = ForwardingSink::layout();
        layout.working_memory += rows_.size();
        return layout;
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        if (rows_.empty()) return ForwardingSink::write(frame, region, voxels);
        const Extent& n = region.extent;
        const auto most = static_cast<std::int64_t>(rows_.size() / (n.x * size_of(type_)));
        for (std::int64_t z = 0; z < n.z; ++z) {
            for (std::int64_t y = 0; y < n.y; y += most) {
                const Region part{{0, y, z}, {n.x, std::min(most, n.y - y), 1}};
                const VoxelSpan turned = VoxelSpan::packed(rows_.data(), type_, part.extent);
                swap_ras_and_lps(given_, frame, voxels.part(part), turned);
                ForwardingSink::write(frame, {region.start + part.start, part.extent}, turned);
            }
        }
    }

private:
    bool (*is_stored_in_ras_)(const VolumeInfo&);
    VolumeInfo given_;
    PixelType type_ = PixelType::float32;
    std::vector<std::byte> rows_;  // empty unless the volume holds vectors
};

}  // namespace

std::shared_ptr<Source> vectors_from_ras(std::shared_ptr<Source> stored) {
    if (stored->info().content != Content::vectors) return stored;
    return std::make_shared<RasVectorSource>(std::move(stored));
}

std::shared_ptr<Sink> vectors_to_ras(std::shared_ptr<Sink> sink,
                                     bool (*is_stored_in_ras)(const VolumeInfo&)) {
    return std::make_shared<RasVectorSink>(std::move(sink), is_stored_in_ras);
}

}  // namespace volfilter::io
