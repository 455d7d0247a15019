#pragma once

#include <vector>

#include "filters/registration/linear/algebra.hpp"
#include "filters/registration/scan.hpp"

namespace volfilter::registration::linear {

/// How well patches agree with a scan under one map. Each counts by the share of it that both have.
struct Agreement {
    /// Of the metric, by a change that comes before the map.
    Change gradient = Change::Zero();
    /// The part of the patches that lies within the other scan.
    double overlap = 0;
    /// Means of r^2, r|r| and r^4, for the correlations r within the patches.
    double square = 0;
    double signed_square = 0;
    double fourth = 0;
};

/// The corners of a box of voxels, as a map from the unit cube to the world.
using Box = Map;
Box box_around(const Scan& scan, const Region& region);

/// A fixed set of small patches of one scan, which show something, and their comparison with another scan.
class Patches {
public:
    /// Takes up to `wanted` of them from within `box`. Both scans are at least two voxels wide and high.
    /// With a `ground`, it takes only those whose values keep clear of that, and so none on an outline.
    Patches(const Target& target, const Scan& own, Scan other, const Box& box, int wanted,
            std::optional<float> ground = {});

    /// One launch tries all maps. They take a point of the patches' scan to the other scan. Mutual
    /// information takes one map at a time.
    std::vector<Agreement> compare(const std::vector<Map>& maps, Metric metric);
    /// The correlations that `map` gives if each patch is compared with the place of another.
    Agreement by_chance(const Map& map);

    int count() const { return count_; }
    /// How many of them could lie side by side where they were found.
    double independent() const { return independent_; }
    /// The width of a voxel, in the world.
    double spacing() const { return spacing_; }
    /// The Gauss-Newton matrix of a perfect fit, up to a factor.
    const ChangeMatrix& curvature() const { return curvature_; }
    /// The root of the mean square distance that a change moves the patches, and that of two maps.
    double length_of(const Change& change) const;
    double distance(const Map& a, const Map& b) const;

private:
    /// As in patches.cl.
    struct ScanShape {
        Int3 extent;
        std::int32_t has_mask;
    };
    struct PatchShape {
        std::int32_t count;
        Int3 side;
        std::array<float, 3> origin;
        float floor;
    };
    struct Candidates;

    Kernel kernel(const std::string& name) const;
    Candidates survey(const Scan& own, const Box& box, int count);
    Buffer<float> take(const Scan& own, const Buffer<float>& corners, bool keeps) const;
    void keep(const Scan& own, const Candidates& candidates, const std::vector<int>& chosen);
    void add_trial(const Map& map, int roll, std::vector<float>& trials) const;
    std::vector<float> launch(std::vector<float> trials, Metric metric);
    Agreement agreement_of(const Map& map, const float* results, int trials) const;

    Target target_;
    Scan other_;
    Map to_other_;
    /// From a patch's place to the world.
    Map to_world_;
    PatchShape shape_{};
    Kernel compare_;
    int count_ = 0;
    double whole_share_ = 0;
    double independent_ = 0;
    double spacing_ = 0;
    ChangeMatrix curvature_ = ChangeMatrix::Zero();
    Eigen::Matrix4d moments_ = Eigen::Matrix4d::Zero();
    std::optional<Buffer<float>> corners_, taken_, trials_, results_, pulls_;
    std::optional<Buffer<std::int32_t>> counts_;
};

}  // namespace volfilter::registration::linear
