#pragma once

#include "filters/motion/pyramid.hpp"

namespace volfilter::motion {

/// A trial that is improved from one level down to the finest, and what speaks for it then.
struct Fit {
    Trial trial;
    int first_level;

    /// By how much its score passes that of poses a few voxels off, over the levels at which that is no
    /// chance.
    double evidence = 0;
    /// Roughly, the root of the number of tiles that this comes from.
    double breadth = 0;
    /// In deviations of chance, at the best level.
    double significance = 0;
    /// At the finest level.
    double correlation = 0;
    /// How far that is on the way from the correlation of those other poses to 1.
    double sharpness = 0;
    /// Whether the frames show more than noise at the finest level, even where they do not match.
    bool has_structure = false;
    /// Whether bright and dark have changed places in some of the tiles that match.
    bool has_inversions = false;
    bool has_settled = false;
};

/// A pose that mutual information has found, in nats.
struct InformedFit {
    Trial trial;
    double information;
};

/// Improves poses by Gauss-Newton steps. All fits of a call share their launches.
class Fitter {
public:
    Fitter(Pyramid& pyramid, const Levels& levels, bool turns);

    /// By local correlation.
    void improve(std::span<Fit> fits) const;
    /// By mutual information at the finest level. Empty unless that ends on a clear peak.
    std::optional<InformedFit> improve_information(Trial trial) const;
    /// In space, those that a pose may turn about.
    const std::vector<Vec3<double>>& axes() const { return axes_; }

private:
    using Twist = std::array<double, 6>;
    /// The last step of a fit, as it was proposed and as it was taken.
    struct Stride {
        Twist proposed{};
        Twist taken{};
        double length = 0;
        /// Of all steps at this level.
        double way = 0;
    };

    void descend(int level, const std::vector<Fit*>& fits, std::vector<Match>& matches) const;
    Twist next_step(const Match& match, Stride& last) const;
    double take_step(int level, const Match& match, Stride& last, Affine& pose) const;
    std::array<Trial, 2> decoys_of(int level, const Trial& trial) const;
    bool weigh(int level, Fit& fit, const Match& match, std::span<const Match> decoys) const;

    Pyramid& pyramid_;
    const Levels& levels_;
    std::vector<Vec3<double>> axes_;
    /// The twists that the model allows, each of which moves a frame's edge by about one unit of space.
    std::vector<Twist> freedoms_;
};

/// The rotation about the origin by a vector, whose length is the angle.
Affine turn_by(const Vec3<double>& vector);

/// Below this share of the fixed frame, an overlap shows nothing.
inline constexpr double least_overlap = 0.1;

}  // namespace volfilter::motion
