// As in Nikolov et al. (2018), a surface is the cells that it passes through, and each counts by the area of
// the surface within it. Distances are between the centres of cells.
#include <fmt/core.h>

#include <mutex>

#include "core/metric.hpp"
#include "filters/shape/columns.hpp"
#include "filters/shape/nearest_cells.hpp"
#include "filters/shape/patches.hpp"

namespace volfilter::shape {
namespace {

/// Of a place: set for the reference's surface. That of a `Weight` also has the bits of a squared distance.
constexpr std::uint64_t reference_bit = std::uint64_t{1} << 63;

/// Spacings are stored as `float32`, so a distance of one voxel may pass a tolerance of one voxel by this
/// much.
constexpr double tolerance_slack = 1e-6;

/// Adds up the areas of the cells that have one distance, so that few are left to sort.
class AreaCache {
public:
    AreaCache(const CaseAreas& areas, SortedRecords<Weight>& into) : areas_(areas.steps), into_(into) {}

    void operator()(const Weight& name, std::span<const float> squares, std::span<const std::uint8_t> cases) {
        const auto hand_on = [&](const Entry& entry) {
            into_.add({name.owner, name.place | entry.bits, entry.area});
        };
        for (std::size_t i = 0; i < squares.size(); ++i) {
            const auto bits = std::bit_cast<std::uint32_t>(squares[i]);
            Entry& entry = entries_[bits * 0x9e3779b1U >> (32 - slot_bits)];
            if (entry.bits != bits) {
                entry.bits == unused ? used_.push_back(&entry) : hand_on(entry);
                entry = {bits, 0};
            }
            entry.area += areas_[cases[i]];
        }
        for (Entry* entry : used_) hand_on(std::exchange(*entry, {}));
        used_.clear();
    }

private:
    static constexpr int slot_bits = 10;
    static constexpr std::uint32_t unused = UINT32_MAX;
    struct Entry {
        std::uint32_t bits = unused;
        std::uint64_t area = 0;
    };

    std::array<std::uint64_t, 256> areas_;
    SortedRecords<Weight>& into_;
    std::array<Entry, 1 << slot_bits> entries_{};
    std::vector<Entry*> used_;
};

/// Parts the records of one owner into those of the input and those of the reference.
template <class Reader>
std::array<Stretch, 2> sides_of(Reader& records, const Stretch& both) {
    std::uint64_t middle = both.begin;
    while (middle < both.end && records[middle].place < reference_bit) ++middle;
    return {{{both.begin, middle}, {middle, both.end}}};
}

class SurfaceReduction final : public PatchReduction<SurfacePatch> {
public:
    SurfaceReduction(Graph& graph, Selection groups, const NearestCells::Space& space, const CaseAreas& areas)
        : PatchReduction(graph, groups.input->info, 4, "shape/surface_patches.cl", space.flat),
          groups_(std::move(groups)),
          space_(space),
          areas_(areas) {}

    void rehearse(const Launch& launch) const override {
        PatchReduction::rehearse(launch);
        NearestCells::kernel(launch);
    }
    Partial run(const Launch& launch) const override {
        std::call_once(has_target_, [&] { target_ = launch.target; });
        return PatchReduction::run(launch);
    }

    void finish(Messages& messages) override {
        records().sort();
        distances_ = new_table<Weight>();
        // The process that merges a cluster's patches has launched nothing yet.
        NearestCells nearest(target_ ? *target_ : Target{Device::get_default()}, space_, records(),
                             2 * share(), AreaCache(areas_, *distances_), messages);
        SortedRecords<SurfacePatch>::Reader patches(records());
        const std::int64_t times = groups_.input->info.times;
        for (std::uint64_t first = 0; first < patches.size();) {
            const auto frame = static_cast<std::int64_t>(patches[first].owner >> 32);
            const std::uint64_t owner = owner_of(groups_.group_of(frame % times, frame / times),
                                                 static_cast<std::uint32_t>(patches[first].owner));
            const auto [own, other] = sides_of(patches, patches.same_owner(first));
            nearest.measure(own, other, {owner, 0, 0});
            nearest.measure(other, own, {owner, reference_bit, 0});
            first = other.end;
        }
        nearest.finish();
        forget_records();
        distances_->sort();
    }

    const SortedRecords<Weight>& distances() const { return *distances_; }

private:
    Selection groups_;
    NearestCells::Space space_;
    CaseAreas areas_;
    mutable std::once_flag has_target_;
    mutable std::optional<Target> target_;
    std::shared_ptr<SortedRecords<Weight>> distances_;
};

/// The `LabelColumns` of the sorted distances.
class SurfaceColumns {
public:
    /// `unit` is the length whose square is 1, and `shown` the one that is 1 in the table.
    SurfaceColumns(const SortedRecords<Weight>& distances, double unit, double shown, double tolerance,
                   Messages& messages)
        : distances_(distances), unit_(unit), shown_(shown), tolerance_(tolerance), messages_(&messages) {}

    void operator()(std::int64_t group, std::uint32_t label, TableRow& row) {
        const Stretch both = distances_.owned_by(owner_of(group, label));
        if (both.size() == 0) {
            warn_once(has_told_of_none_,
                      "both masks are empty, so their surface distances and surface_dice are NaN");
            row.insert(row.end(), 4, std::nanl(""));
            return;
        }
        Sums sums;
        for (const Stretch& side : sides_of(distances_, both)) add_side(side, sums);
        if (std::isinf(sums.most)) {
            warn_once(
                has_told_of_one_,
                "a mask or label is empty in one of the volumes, so its distances to the other are infinite, "
                "and add nothing to surface_dice");
        }
        const auto area = static_cast<long double>(sums.area);
        row.insert(row.end(), {sums.most / shown_, sums.most_of_95 / shown_,
                               static_cast<double>(sums.weighted / area) / shown_,
                               static_cast<double>(static_cast<long double>(sums.near) / area)});
    }

private:
    struct Sums {
        double most = 0;
        double most_of_95 = 0;
        long double weighted = 0;
        Int128 near = 0;
        Int128 area = 0;
    };

    void add_side(const Stretch& side, Sums& sums) {
        Int128 total = 0;
        for (std::uint64_t i = side.begin; i < side.end; ++i) total += distances_[i].weight;
        sums.area += total;
        Int128 before = 0;
        for (std::uint64_t i = side.begin; i < side.end;) {
            // How the area of one distance is shared among records depends on the budget, so it is summed
            // first.
            const std::uint64_t place = distances_[i].place;
            Int128 area = 0;
            for (; i < side.end && distances_[i].place == place; ++i) area += distances_[i].weight;
            const double distance =
                unit_ * std::sqrt(double{std::bit_cast<float>(static_cast<std::uint32_t>(place))});
            sums.most = std::max(sums.most, distance);
            if (100 * before < 95 * total) sums.most_of_95 = std::max(sums.most_of_95, distance);
            sums.weighted += static_cast<long double>(area) * distance;
            if (distance <= tolerance_ * (1 + tolerance_slack)) sums.near += area;
            before += area;
        }
    }

    void warn_once(bool& has_told, const std::string& message) const {
        if (!std::exchange(has_told, true)) messages_->warn("compare: " + message);
    }

    SortedRecords<Weight>::Reader distances_;
    double unit_;
    double shown_;
    double tolerance_;
    Messages* messages_;
    bool has_told_of_none_ = false;
    bool has_told_of_one_ = false;
};

/// In the unit of `sides`, which has 0 along a flat axis.
double tolerance_of(const std::optional<Length>& given, const Geometry& geometry,
                    const Eigen::Array3d& sides) {
    // A millimetre would pass anything under a microscope.
    constexpr double finest_of_a_scan = 0.05;
    if (!given) return geometry.spacing_known && sides.maxCoeff() >= finest_of_a_scan ? 1 : sides.maxCoeff();
    const Vec3<double> voxels = given->in_voxels(geometry);
    const Eigen::Array3d lengths = Eigen::Array3d(voxels.x, voxels.y, voxels.z) * sides;
    const double longest = lengths.maxCoeff();
    if (!std::isfinite(longest) || (sides > 0 && lengths < longest * (1 - frameworks::radius_slack)).any()) {
        throw ArgumentError(fmt::format(
            "--tolerance is one length in all directions, unlike {} on this grid; give it as in 1mm",
            to_string(*given)));
    }
    return longest;
}

/// In the unit of `sides` too.
double length_of(std::optional<Unit> unit, const Geometry& geometry, const Eigen::Array3d& sides) {
    if (!unit) return 1;
    if (*unit != Unit::vox) {
        if (!geometry.spacing_known)
            throw ArgumentError("the volume has no spacing; give one with --spacing, or use --unit vox",
                                {.remedy = "spacing"});
        return Length({1, 1, 1}, *unit).in_millimetres().x;
    }
    if ((sides > 0 && sides < sides.maxCoeff() * (1 - frameworks::radius_slack)).any())
        throw ArgumentError("a voxel's sides differ, so it is no unit of distance; use --unit mm, um or nm");
    return sides.maxCoeff();
}

}  // namespace

std::vector<std::string> surface_columns() {
    return {"hausdorff", "hausdorff95", "mean_surface_distance", "surface_dice"};
}

Value<LabelColumns> surface_distances(Graph& graph, const Selection& groups, const Node& reference,
                                      const Geometry& geometry, const std::optional<Length>& tolerance,
                                      std::optional<Unit> shown) {
    const Extent& extent = groups.input->info.extent;
    if (groups.input->info.frames() > UINT32_MAX) throw ArgumentError("it takes at most 4294967295 frames");
    require_right_angles({geometry, extent}, "a distance between surfaces");
    const Vec3<double> spacing = geometry.spacing_known ? geometry.spacing() : Vec3<double>{1, 1, 1};
    // An image has outlines. As the wall of a prism, each has an area that goes with its length.
    NearestCells::Space space{};
    Eigen::Array3d sides;
    for (int axis = 0; axis < 3; ++axis) {
        space.flat[axis] = extent[axis] == 1 && voxel_count(extent) > 1 ? 1 : 0;
        sides[axis] = space.flat[axis] != 0 ? 0 : spacing[axis];
    }
    // In steps of the finest axis, the squares of an isotropic volume are whole numbers, and so exact.
    const double unit = (sides > 0).select(sides, HUGE_VAL).minCoeff();
    const Eigen::Array3d steps = (sides / unit).max(1);
    if (!(steps.maxCoeff() <= 1e9))
        throw VolumeError("compare: the spacing of one axis is over 10^9 times that of another");
    for (int axis = 0; axis < 3; ++axis) space.weights[axis] = static_cast<float>(steps[axis] * steps[axis]);

    const auto columns = [unit, one = length_of(shown, geometry, sides),
                          most = tolerance_of(tolerance, geometry, sides),
                          &messages = graph.messages()](const SurfaceReduction& found) -> LabelColumns {
        return SurfaceColumns(found.distances(), unit, one, most, messages);
    };
    const auto reduction = std::make_shared<SurfaceReduction>(
        graph, groups, space, case_areas(steps.matrix().asDiagonal(), Diagonals::fewer_parted));
    return graph.derive(columns, graph.reduce(reduction, {groups.input, reference}));
}

}  // namespace volfilter::shape
