#include "filters/transforms/field_survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace volfilter::transforms {
namespace {

class Surveyor final : public HostStage {
public:
    Surveyor(const Extent& extent, const Affine& trend) : extent_(extent), trend_(trend) {}

    bool reports() const override { return false; }

    void take(std::size_t /*input*/, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        const auto axis = static_cast<int>(frame);
        const auto width = static_cast<int>(region.extent.x);
        const bool has_trend = trend_ != Affine{};
        std::vector<float> row(width);
        visit_type(voxels.type, [&]<class T>(T) {
            for (std::int64_t z = 0; z < region.extent.z; ++z) {
                for (std::int64_t y = 0; y < region.extent.y; ++y) {
                    const auto* from = reinterpret_cast<const T*>(voxels.row(y, z));
                    std::transform(from, from + width, row.begin(),
                                   [](T v) { return static_cast<float>(v); });
                    const double first = value_at(trend_[axis], {0, region.start.y + y, region.start.z + z});
                    const double step = trend_[axis][0];
                    const auto start = static_cast<int>(region.start.x);
                    for (int x = 0; has_trend && x < width; ++x)
                        row[x] = static_cast<float>(row[x] - (first + step * (start + x)));
                    widen_bounds(row, bounds_.least[axis], bounds_.most[axis]);
                }
            }
            for (std::size_t i = 0; i < probes; ++i) {
                const Index at = probe(i);
                if (!region.contains(Region{at, {1, 1, 1}})) continue;
                const std::byte* from = voxels.row(at.y - region.start.y, at.z - region.start.z);
                probed_[axis][i] =
                    static_cast<double>(reinterpret_cast<const T*>(from)[at.x - region.start.x]);
            }
        });
    }

    /// The probes form a lattice, so least squares finds each slope by itself.
    FieldSurvey found() const {
        FieldSurvey all{bounds_};
        for (int component = 0; component < 3; ++component) {
            std::array<double, 4>& row = all.trend[component];
            for (const double value : probed_[component]) row[3] += value / probes;
            for (int axis = 0; axis < 3; ++axis) {
                double mean = 0;
                for (std::size_t i = 0; i < probes; ++i) mean += static_cast<double>(probe(i)[axis]) / probes;
                double products = 0;
                double squares = 0;
                for (std::size_t i = 0; i < probes; ++i) {
                    const double offset = static_cast<double>(probe(i)[axis]) - mean;
                    products += offset * probed_[component][i];
                    squares += offset * offset;
                }
                row[axis] = extent_[axis] > 1 ? products / squares : 0;
                row[3] -= row[axis] * mean;
            }
            for (std::size_t i = 0; i < probes; ++i)
                all.scatter =
                    std::max(all.scatter, std::abs(probed_[component][i] - value_at(row, probe(i))));
        }
        return all;
    }

private:
    static constexpr std::int64_t side = 5;
    static constexpr std::size_t probes = side * side * side;

    Index probe(std::size_t number) const {
        const auto n = static_cast<std::int64_t>(number);
        Index at{n % side, n / side % side, n / side / side};
        for (int axis = 0; axis < 3; ++axis) at[axis] = at[axis] * (extent_[axis] - 1) / (side - 1);
        return at;
    }

    Extent extent_;
    Affine trend_;
    Bounds bounds_;
    std::array<std::array<double, probes>, 3> probed_{};
};

}  // namespace

Affine weighted_sum(Affine a, double weight, const Affine& b) {
    for (std::size_t i = 0; i < 12; ++i) a[i / 4][i % 4] += weight * b[i / 4][i % 4];
    return a;
}

double value_at(const std::array<double, 4>& row, const Index& index) {
    double value = row[3];
    for (int axis = 0; axis < 3; ++axis) value += row[axis] * static_cast<double>(index[axis]);
    return value;
}

// It compares floats by their bits, which compilers vectorise and which puts NaN beyond infinity.
void widen_bounds(std::span<const float> values, double& least, double& most) {
    std::int32_t highest = 0;         // of the positive values
    std::uint32_t lowest = 1U << 31;  // of the negative ones
    for (const float value : values) {
        highest = std::max(highest, std::bit_cast<std::int32_t>(value));
        lowest = std::max(lowest, std::bit_cast<std::uint32_t>(value));
    }
    const double low = std::bit_cast<float>(lowest);
    const double high = std::bit_cast<float>(highest);
    if (!std::isfinite(low) || !std::isfinite(high))
        throw VolumeError("the displacement field holds values that are not finite");
    least = std::min(least, low);
    most = std::max(most, high);
}

Bounds bounds_after(const Affine& matrix, const Bounds& bounds) {
    Bounds after;
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column) {
            const double a = matrix[row][column] * bounds.least[column];
            const double b = matrix[row][column] * bounds.most[column];
            after.least[row] += std::min(a, b);
            after.most[row] += std::max(a, b);
        }
    }
    return after;
}

FieldSurvey survey(Graph& graph, const Node& field, const Affine& trend) {
    const auto surveyor = graph.on_host(std::make_shared<Surveyor>(field->info.extent, trend), {field});
    return graph.evaluate(graph.derive(std::mem_fn(&Surveyor::found), surveyor));
}

}  // namespace volfilter::transforms
