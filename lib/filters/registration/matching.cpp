#include "filters/registration/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "device/transfer.hpp"
#include "filters/registration/cut_out.hpp"
#include "filters/registration/deformable.hpp"
#include "platform/recycling.hpp"
#include "platform/system.hpp"

namespace volfilter::registration {
namespace {

/// One frame that comes in pieces.
class GatheredFrame {
public:
    explicit GatheredFrame(const VolumeInfo& info)
        : type_(info.type), extent_(info.extent), bytes_(info.frame_bytes()) {}

    void take(const Region& region, const ConstVoxelSpan& voxels) {
        if (!memory_) memory_ = system::allocate(bytes_);
        copy_voxels(voxels, span().part(region));
    }
    VoxelSpan span() const { return VoxelSpan::packed(memory_.get(), type_, extent_); }
    std::size_t bytes() const { return bytes_; }
    void release() { memory_.reset(); }

private:
    PixelType type_;
    Extent extent_;
    std::size_t bytes_;
    std::shared_ptr<std::byte> memory_;
};

class GatheredSide {
public:
    GatheredSide(const Side& side, const char* name, const char* mask_name)
        : info(side.values->info), values(info), name_(name), mask_name_(mask_name) {
        if (side.mask) mask.emplace(side.mask->info);
    }

    void level() const { level_padding(values.span(), mask_span()); }
    ValueRange range() const {
        const std::optional<ValueRange> found = robust_range(values.span(), mask_span());
        if (!found && mask && robust_range(values.span(), {})) {
            throw VolumeError(
                fmt::format("register: {} is empty, or holds no finite voxel of {}", mask_name_, name_));
        }
        if (!found) throw VolumeError(fmt::format("register: {} has no finite value", name_));
        if (found->low == found->high) {
            throw VolumeError(fmt::format("register: {} is constant{}, so there is nothing to align", name_,
                                          mask ? fmt::format(" within {}", mask_name_) : ""));
        }
        return *found;
    }
    Scan send(const Target& target, const ValueRange& range) {
        Scan scan = make_scan(target, values.span(), mask_span(), info.geometry.affine, range);
        values.release();
        if (mask) mask->release();
        return scan;
    }

    std::size_t gathered_bytes() const { return values.bytes() + (mask ? mask->bytes() : 0); }
    std::size_t scan_bytes() const {
        return static_cast<std::size_t>(voxel_count(info.extent)) * (mask || !is_integer(info.type) ? 5 : 4);
    }

    VolumeInfo info;
    GatheredFrame values;
    std::optional<GatheredFrame> mask;

private:
    std::optional<ConstVoxelSpan> mask_span() const {
        return mask ? std::optional<ConstVoxelSpan>(mask->span()) : std::nullopt;
    }

    const char* name_;
    const char* mask_name_;
};

/// Brings one of the solver's fields to the host.
Volume field_on(const VolumeInfo& grid, const RawBuffer& rows) {
    const VolumeInfo info{
        .extent = grid.extent, .type = PixelType::float32, .geometry = grid.geometry, .channels = 3};
    Volume field = recycling::volume(info);
    const auto unpack = [&](const std::byte* slices, const Region& region) {
        for (int axis = 0; axis < 3; ++axis) {
            const VoxelSpan to = field.mutable_frame(axis).part(region);
            const std::size_t row = to.row_bytes();
            copy_voxels({slices + axis * row, to.type, to.extent, 3 * row, 3 * row * to.extent.y}, to);
        }
    };
    if (rows.device().info().shares_host_memory) {
        const RawMapping mapping(rows, MapMode::read, {{}, {static_cast<std::int64_t>(info.bytes()), 1, 1}});
        unpack(mapping.span().data, info.whole());
        return field;
    }
    // A mapping would pin as much memory anew, which takes a GPU longer than the registration did.
    constexpr std::int64_t staging_bytes = 16 << 20;
    const auto [width, height, depth] = grid.extent;
    const std::int64_t slice_bytes = 3 * width * height * std::int64_t{sizeof(float)};
    const std::int64_t at_once = std::clamp<std::int64_t>(staging_bytes / slice_bytes, 1, depth);
    const auto staging = transfer::pinned_memory(rows.device(), at_once * slice_bytes);
    for (std::int64_t z = 0; z < depth; z += at_once) {
        const Extent slab{3 * width, height, std::min(at_once, depth - z)};
        transfer::download(transfer::Voxels::packed(rows, info.type, slab), {0, 0, z},
                           VoxelSpan::packed(staging.get(), info.type, slab));
        unpack(staging.get(), {{0, 0, z}, {width, height, slab.z}});
    }
    return field;
}

class Matching final : public HostStage {
public:
    Matching(const Side& fixed, const Side& moving, const MatchingWishes& wishes)
        : fixed_(fixed, "the fixed volume", "--mask"),
          moving_(moving, "the input", "--moving-mask"),
          wishes_(wishes) {
        for (GatheredSide* side : {&fixed_, &moving_}) {
            frames_.push_back(&side->values);
            if (side->mask) frames_.push_back(&*side->mask);
        }
    }

    bool reports() const override { return false; }
    bool uses_device() const override { return true; }
    void use(const Target& target) override {
        const DeviceInfo& device = target.device.info();
        if (std::max(fixed_.scan_bytes(), moving_.scan_bytes()) > device.max_allocation) {
            throw ArgumentError(fmt::format("{} cannot hold a volume of this size whole; give a coarser "
                                            "--resolution, and the result still has full size",
                                            device.name),
                                {.step = "register", .remedy = "resolution"});
        }
        target_ = target;
        // Its program takes longest, so it is compiled beside the linear stage's.
        if (wishes_.model == Model::deformable) compile_deformable_ahead(target, moving_.info.extent);
    }

    std::size_t host_memory() const override {
        if (found) return found->field.empty() ? 0 : field_bytes();
        const Extent& fixed = fixed_.info.extent;
        const Extent& moving = moving_.info.extent;
        std::size_t most =
            std::max(2 * (fixed_.gathered_bytes() + moving_.gathered_bytes()), linear_bytes(fixed, moving));
        if (wishes_.model == Model::deformable) {
            // The fields lie on the device and on the host at once.
            const std::size_t at_the_end =
                2 * field_bytes() + static_cast<std::size_t>(5 * voxel_count(fixed));
            most = std::max({most, deformable_bytes(fixed, moving, wishes_.wants_inverse), at_the_end});
            // Either scan may get a mask, if it was cut out.
            most += static_cast<std::size_t>(std::max(voxel_count(fixed), voxel_count(moving)));
        }
        return fixed_.scan_bytes() + moving_.scan_bytes() + most;
    }

    void take(std::size_t input, std::int64_t /*frame*/, const Region& region,
              const ConstVoxelSpan& voxels) override {
        frames_.at(input)->take(region, voxels);
    }

    void finish(Messages& messages) override {
        const Target& target = target_.value();
        fixed_.level();
        moving_.level();
        ValueRange fixed_range = fixed_.range();
        ValueRange moving_range = moving_.range();
        if (wishes_.metric == Metric::ssd) {
            fixed_range = moving_range = {std::min(fixed_range.low, moving_range.low),
                                          std::max(fixed_range.high, moving_range.high)};
        }
        Scan fixed = fixed_.send(target, fixed_range);
        Scan moving = moving_.send(target, moving_range);
        LinearFit linear =
            find_linear(target, fixed, moving, wishes_.model, wishes_.metric, wishes_.initial, messages);
        if (wishes_.model == Model::deformable) heed_a_cut(fixed, moving, linear, messages);
        Match match{linear.map, linear.fit};
        if (wishes_.model == Model::deformable) {
            const Deformation bent =
                deform(target, fixed, moving, linear.map, linear.metric, wishes_.wants_inverse, messages);
            match.fit = fit_of(target, fixed, bent.warped);
            match.field = field_on(fixed_.info, bent.field);
            if (bent.inverse) match.inverse_field = field_on(moving_.info, *bent.inverse);
            target.device.finish();
        }
        found = std::move(match);
    }

    std::optional<Match> found;

private:
    /// If one scan was cut out of what the other shows, this masks its ground. The cut has pulled on the
    /// linear fit too, which is found again.
    void heed_a_cut(Scan& fixed, Scan& moving, LinearFit& linear, Messages& messages) const {
        Scan cut_fixed = fixed;
        Scan cut_moving = moving;
        if (!mask_cut_out(*target_, cut_fixed, cut_moving, linear.map)) return;
        try {
            linear = find_linear(*target_, cut_fixed, cut_moving, wishes_.model, wishes_.metric, linear.map,
                                 messages);
        } catch (const VolumeError&) {
            return;  // the insides have nothing in common, so the outlines are all there is to go by
        }
        fixed = std::move(cut_fixed);
        moving = std::move(cut_moving);
    }

    std::size_t field_bytes() const {
        const std::int64_t voxels =
            voxel_count(fixed_.info.extent) + (wishes_.wants_inverse ? voxel_count(moving_.info.extent) : 0);
        return static_cast<std::size_t>(voxels) * 3 * sizeof(float);
    }

    GatheredSide fixed_;
    GatheredSide moving_;
    MatchingWishes wishes_;
    /// In the order of the inputs.
    std::vector<GatheredFrame*> frames_;
    std::optional<Target> target_;
};

}  // namespace

Value<Match> match(Graph& graph, const Side& fixed, const Side& moving, const MatchingWishes& wishes) {
    std::vector<Node> inputs{fixed.values, fixed.mask, moving.values, moving.mask};
    std::erase(inputs, nullptr);
    return graph.derive([](const Matching& matching) { return matching.found.value(); },
                        graph.on_host(std::make_shared<Matching>(fixed, moving, wishes), inputs));
}

}  // namespace volfilter::registration
