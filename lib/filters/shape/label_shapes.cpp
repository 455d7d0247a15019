#include <fmt/core.h>

#include <Eigen/Eigenvalues>
#include <deque>
#include <numbers>

#include "filters/shape/cell_cases.hpp"
#include "filters/shape/columns.hpp"
#include "filters/shape/diameter.hpp"
#include "filters/shape/patches.hpp"
#include "platform/system.hpp"

namespace volfilter::shape {
namespace {

/// `Record` in shape_patches.cl.
struct ShapePatch {
    std::uint64_t owner;
    std::uint64_t place;
    std::uint64_t area;
    /// The voxels that may be corners of the convex hull.
    std::array<std::uint64_t, 8> corners;
    std::int16_t excess;
    /// Bit 0 is the tile's first voxel, and bit 7 that of the next tile along x.
    std::uint16_t ends;
    /// The sums of 1, x, y, z, xx, xy, xz, yy, yz and zz over the voxels, from the tile's first.
    std::array<std::uint16_t, 10> moments;
};

struct ShapeRow {
    std::uint64_t owner;
    std::uint64_t place;
    std::array<double, 9> values;
};

/// Sums over voxels, in the order of `ShapePatch::moments`.
struct PositionSums {
    static constexpr std::array<std::array<int, 3>, 3> product_at{{{4, 5, 6}, {5, 7, 8}, {6, 8, 9}}};

    /// Of a box that begins at 0.
    static PositionSums of_box(const Extent& box) {
        PositionSums all;
        const Int128 count = all.sums[0] = Int128{box.x} * box.y * box.z;
        for (int i = 0; i < 3; ++i) {
            all.sums[1 + i] = count * (box[i] - 1) / 2;
            for (int j = i + 1; j < 3; ++j)
                all.sums[product_at[i][j]] = count * (box[i] - 1) * (box[j] - 1) / 4;
            all.sums[product_at[i][i]] = count * (box[i] - 1) * (2 * box[i] - 1) / 6;
        }
        return all;
    }

    /// Adds voxels that have been moved by `shift`, or with a `sign` of -1 takes them away.
    void add(const PositionSums& more, const Index& shift, int sign = 1) {
        const auto& own = more.sums;
        sums[0] += sign * own[0];
        for (int i = 0; i < 3; ++i) {
            const Int128 moved = own[1 + i] + own[0] * shift[i];
            sums[1 + i] += sign * moved;
            for (int j = i; j < 3; ++j)
                sums[product_at[i][j]] +=
                    sign * (own[product_at[i][j]] + moved * shift[j] + own[1 + j] * shift[i]);
        }
    }

    /// A tile that is wholly inside has no patch. So a run of tiles along x whose first voxels are inside
    /// counts as full, from the difference of its two ends, and a patch within it adds what it differs by.
    void add(const ShapePatch& patch, const Index& origin) {
        PositionSums own;
        std::ranges::copy(patch.moments, own.sums.begin());
        const bool begins_inside = (patch.ends & 1) != 0;
        const bool ends_inside = (patch.ends >> tile_side & 1) != 0;
        static const PositionSums full = of_box({tile_side, tile_side, tile_side});
        for (std::size_t i = 0; begins_inside && i < sums.size(); ++i) own.sums[i] -= full.sums[i];
        add(own, origin);
        if (begins_inside == ends_inside) return;
        add(of_box({origin.x + tile_side, tile_side, tile_side}), {0, origin.y, origin.z},
            begins_inside ? 1 : -1);
    }

    /// It divides by one less than the count, as IBSI's reference values do.
    Eigen::Matrix3d covariance() const {
        Index to_mean;
        for (int i = 0; i < 3; ++i) to_mean[i] = -static_cast<std::int64_t>(sums[1 + i] / sums[0]);
        PositionSums centred;
        centred.add(*this, to_mean);
        const auto sum = [&](int which) { return static_cast<double>(centred.sums[which]); };
        Eigen::Matrix3d result;
        for (int i = 0; i < 3; ++i) {
            for (int j = 0; j < 3; ++j)
                result(i, j) = sum(product_at[i][j]) - sum(1 + i) * sum(1 + j) / sum(0);
        }
        return result / std::max(sum(0) - 1, 1.0);
    }

    std::array<Int128, 10> sums{};
};

class ShapeReduction final : public PatchReduction<ShapePatch> {
public:
    ShapeReduction(Graph& graph, const VolumeInfo& labels, const Eigen::Matrix3d& axes)
        : PatchReduction(graph, labels, 3, "shape/shape_patches.cl", {}),
          axes_(axes),
          areas_(case_areas(axes, Diagonals::parted)) {}

    std::vector<std::byte> table() const override {
        std::vector<std::uint64_t> words(256 + 128);
        for (int own = 0; own < 256; ++own)
            words[own] = areas_.steps[own] | static_cast<std::uint64_t>(excess_of_case(own)) << 56;
        for (std::uint64_t row = 0; row < 128; ++row) {
            for (std::uint64_t x = 0; x < tile_side; ++x)
                words[256 + row] += (row >> x & 1) * (1 | x << 20 | x * x << 40);
        }
        return to_table(words);
    }

    void finish(Messages& messages) override {
        records().sort();
        rows_ = new_table<ShapeRow>();
        // Labels are measured side by side, a batch at a time. Half of a share is for each of those two.
        const std::size_t batch_size =
            std::min<std::size_t>(share() / 2 / (sizeof(Stretch) + sizeof(ShapeRow)), 4096);
        const std::size_t workers = std::clamp<std::size_t>(share() >> 21, 1, system::core_count());
        std::deque<Diameter> diameters;
        for (std::size_t i = 0; i < workers; ++i)
            diameters.emplace_back(axes_, share() / 2 / workers, folder(), messages);
        Patches patches(records());
        for (std::uint64_t first = 0; first < patches.size();) {
            std::vector<Stretch> labels;
            for (; first < patches.size() && labels.size() < batch_size; first = labels.back().end)
                labels.push_back(patches.same_owner(first));
            std::vector<ShapeRow> batch(labels.size());
            std::atomic<std::size_t> next = 0;
            parallel_for(static_cast<std::int64_t>(workers), [&](std::int64_t worker) {
                Patches own(records());
                for (std::size_t i = next++; i < labels.size(); i = next++)
                    batch[i] = measure(own, labels[i], diameters[worker]);
            });
            messages.check();
            for (const ShapeRow& row : batch) rows_->add(row);
        }
        forget_records();
        rows_->sort();
    }

    const std::shared_ptr<SortedRecords<ShapeRow>>& rows() const { return rows_; }

private:
    using Patches = SortedRecords<ShapePatch>::Reader;

    ShapeRow measure(Patches& patches, const Stretch& own, Diameter& diameter) const {
        const std::uint64_t owner = patches[own.begin].owner;
        Int128 area_steps = 0;
        Int128 excess = 0;
        PositionSums positions;
        for (std::uint64_t i = own.begin; i < own.end; ++i) {
            const ShapePatch& patch = patches[i];
            area_steps += patch.area;
            excess += patch.excess;
            positions.add(patch, origin_of(patch.place));
        }
        const auto corners_of = [&](std::uint64_t i) {
            const ShapePatch& patch = patches[own.begin + i];
            return Diameter::Tile{origin_of(patch.place), patch.corners};
        };
        if (positions.sums[0] <= 0) throw Error("the labels changed while their shapes were measured");
        const double volume =
            static_cast<double>(48 * positions.sums[0] + excess) / 48 * std::abs(axes_.determinant());
        const double area = static_cast<double>(area_steps) * areas_.step;
        const Eigen::Vector3d variances =
            Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(axes_ * positions.covariance() * axes_.transpose(),
                                                           Eigen::EigenvaluesOnly)
                .eigenvalues();
        // Rounding would give a flat label on an oblique grid a thickness, or the root of a negative number.
        const auto axis = [&](int i) {
            return variances[i] > 1e-15 * variances[2] ? 4 * std::sqrt(variances[i]) : 0;
        };
        return {owner,
                0,
                {volume, area, std::cbrt(36 * std::numbers::pi * volume * volume) / area,
                 diameter.of(own.size(), corners_of), axis(2), axis(1), axis(0), axis(1) / axis(2),
                 axis(0) / axis(2)}};
    }

    Eigen::Matrix3d axes_;
    CaseAreas areas_;
    std::shared_ptr<SortedRecords<ShapeRow>> rows_;
};

}  // namespace

std::vector<std::string> shape_columns(Unit unit) {
    const std::string length = ValueText<Unit>::write(unit).front();
    const auto power = [&](int exponent) {
        return unit == Unit::vox ? length : fmt::format("{}{}", length, exponent);
    };
    return {"mesh_volume_" + power(3), "surface_" + power(2),  "sphericity",
            "diameter_" + length,      "major_axis_" + length, "minor_axis_" + length,
            "least_axis_" + length,    "elongation",           "flatness"};
}

Value<LabelColumns> shapes_of(Graph& graph, const Selection& groups, const Node& labels,
                              const Affine& affine) {
    Eigen::Matrix3d axes;
    for (int i = 0; i < 3; ++i) axes.row(i) << affine[i][0], affine[i][1], affine[i][2];
    const auto frame_of = [times = groups.times(), own_times = labels->info.times,
                           own_channels = labels->info.channels](std::int64_t group) {
        return group / times % own_channels * own_times + group % times % own_times;
    };
    const auto columns = [frame_of](const ShapeReduction& found) -> LabelColumns {
        return [frame_of, kept = found.rows(), rows = SortedRecords<ShapeRow>::Reader(*found.rows())](
                   std::int64_t group, std::uint32_t label, TableRow& row) mutable {
            const Stretch own = rows.owned_by(owner_of(frame_of(group), label));
            if (own.size() == 0) throw Error("the labels changed while their shapes were measured");
            const auto& values = rows[own.begin].values;
            row.insert(row.end(), values.begin(), values.end());
        };
    };
    return graph.derive(columns,
                        graph.reduce(std::make_shared<ShapeReduction>(graph, labels->info, axes), {labels}));
}

}  // namespace volfilter::shape
