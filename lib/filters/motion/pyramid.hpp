#pragma once

#include <cmath>
#include <span>

#include "filters/motion/levels.hpp"
#include "filters/motion/pairs.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::motion {

/// Two frames, by their slots, and a pose to try between them.
struct Trial {
    int fixed;
    int moving;
    Affine pose;
};

/// How well they match: sums over the tiles, as in compare.cl.
struct Match {
    double voxels;
    /// A tile adds next to nothing by chance, and 20 if it matches perfectly.
    double score;
    /// Of the tiles in which bright and dark have changed places.
    double inverted_score;
    double squared_score;
    double covariance;
    double fixed_variance;
    double moving_variance;
    /// The normal equations for a twist of three shifts and three turns. The matrix is its lower triangle.
    std::array<double, 6> slope;
    std::array<double, 21> curvature;

    /// The mean size of the tiles' correlations, weighted by their contrast: 0 to 1.
    double correlation() const;
};

/// A few frames on a device, each in a slot and at all levels. The finest level is smoothed a little. The
/// others also lose their shading, which stays where it is when a sample moves.
class Pyramid {
public:
    /// `batch` frames can be loaded at once.
    Pyramid(const Target& target, const Levels& levels, int slots, int batch, Messages& messages);

    /// What it takes on the host and the device together.
    static std::size_t bytes(const Levels& levels, int slots, int batch);

    /// Puts part of a frame among those that are to be loaded next.
    void stage(int place, const Region& region, const ConstVoxelSpan& voxels);
    /// Whether a staged frame has two different finite values.
    bool has_contrast(int place) const;
    /// Moves the first `count` staged frames into the slots from `slot` on.
    void load(int slot, int count);
    /// The same for one frame that holds weights from 0 to 1 for the fixed voxels. False if all are 0.
    bool load_mask(int slot);

    /// Only with `twists` are the normal equations found.
    std::vector<Match> compare(int level, const std::vector<Trial>& trials, bool twists);
    /// Counts the pairs of values at the finest level, and finds the normal equations for their information.
    /// `pairs` holds those of a pose nearby, if any, and is replaced.
    Match count_pairs(const Trial& trial, Pairs& pairs);
    /// The voxels of a frame that are compared if all lie within the other.
    double voxels_of(int level, int slot) const { return slots_[slot][level].voxels; }

private:
    struct Range {
        float low = INFINITY;
        float high = -INFINITY;
    };
    /// What a frame has at one level.
    struct Contents {
        double voxels = 0;
        double variance = 0;
    };
    /// Frames of one size in a buffer, from a slot on.
    struct Place {
        const RawBuffer& buffer;
        Extent extent;
        int slot = 0;
    };
    struct Pass {
        int axis;
        int radius;
        int stride = 1;
        int gap = 1;
        /// If it is an axis, the pass removes spikes and scales the values, and does not smooth.
        int across = -1;
    };

    void build(int slot, int count, bool is_mask);
    Grid grid_for(const Extent& extent, int count) const;
    std::vector<Match> results_of(const Future<void>& launch, const Level& level, std::size_t trials) const;
    void smooth(const Place& from, const Place& to, int count, const std::vector<Pass>& passes);

    Target target_;
    const Levels& levels_;
    Messages& messages_;
    Kernel smooth_;
    Kernel compare_;
    std::optional<Kernel> count_;
    std::shared_ptr<std::vector<float>> staged_;
    std::vector<Range> ranges_;
    /// Between passes.
    std::vector<RawBuffer> spares_;
    /// By level: the slots, and a batch as it is before its shading is taken out.
    std::vector<RawBuffer> values_;
    std::vector<RawBuffer> plain_;
    Buffer<float> scales_;
    Buffer<float> pulls_;
    Buffer<std::uint32_t> counts_;
    RawBuffer trials_;
    RawBuffer results_;
    std::vector<std::vector<Contents>> slots_;
    int mask_ = -1;
};

}  // namespace volfilter::motion
