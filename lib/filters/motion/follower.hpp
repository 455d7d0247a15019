#pragma once

#include <optional>

#include "filters/motion/fitting.hpp"

namespace volfilter::motion {

/// What is known of the contrast of a series' frames.
enum class Contrast {
    unknown,
    same,     ///< local correlation serves all of them
    varies,   ///< it serves those that clearly look like the reference, and mutual information the others
    differs,  ///< it serves none
};

/// Goes from frame to frame, and decides where each lies. Most lie near the one before, and fit beyond doubt.
/// The others cost a search.
class Follower {
public:
    Follower(Pyramid& pyramid, const Levels& levels, bool turns, Contrast contrast);

    /// For the frames of a batch, which share their launches. All start from the last frame before it.
    std::vector<Fit> first_fits(int fixed, int first_slot, int count);
    /// Takes those in their order. Empty if a frame matches nowhere.
    std::optional<Fit> confirmed(const Fit& first);
    /// The last frame was the reference.
    void restart();

private:
    std::optional<Fit> by_either(const Fit& first);
    std::optional<Fit> by_correlation(const Fit& first);
    std::optional<Fit> by_information(const std::vector<Trial>& starts);
    bool is_convincing(const Fit& fit) const;

    Pyramid& pyramid_;
    const Levels& levels_;
    Fitter fitter_;
    Contrast contrast_;
    Affine batch_start_;
    Affine last_;
    /// The pose that the next frame has if the last one's drift goes on.
    Affine ahead_;
    /// What the last search has shown to be more than chance.
    double enough_evidence_ = INFINITY;
};

}  // namespace volfilter::motion
