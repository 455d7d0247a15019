#include "filters/motion/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"

namespace volfilter::motion {
namespace {

[[noreturn]] void refuse_series(const std::string& reason, std::string remedy = {}) {
    throw VolumeError(reason, {.step = "motion-correct", .remedy = std::move(remedy)});
}

/// Gathers frames into batches, which share their launches. The size of those follows from that of a frame
/// alone.
class Tracker final : public HostStage {
public:
    enum class Role { mask, reference, series };

    Tracker(const Tracking& tracking, std::vector<Role> roles, Messages& messages)
        : roles_(std::move(roles)),
          times_(tracking.series->info.times),
          own_time_(tracking.reference ? -1 : tracking.reference_time),
          follows_(tracking.follows),
          turns_(tracking.turns),
          contrast_(tracking.contrast),
          keeps_unmatched_(tracking.keeps_unmatched),
          messages_(messages),
          levels_(tracking.series->info.extent, tracking.series->info.geometry.affine),
          frame_voxels_(voxel_count(tracking.series->info.extent)),
          batch_(static_cast<int>(std::clamp<std::int64_t>(
              (1 << 21) / frame_voxels_, 1, follows_ ? 1 : std::min<std::int64_t>(times_, 16)))),
          slots_(1 + batch_ + (tracking.mask ? 1 : 0)) {}

    bool reports() const override { return false; }
    Access access(std::size_t /*input*/) const override { return Access::chunked; }
    std::size_t host_memory() const override {
        return times_ * sizeof(Position) + (is_finished_ ? 0 : Pyramid::bytes(levels_, slots_, batch_));
    }
    bool uses_device() const override { return true; }
    void use(const Target& target) override {
        follower_.emplace(pyramid_.emplace(target, levels_, slots_, batch_, messages_), levels_, turns_,
                          contrast_);
    }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        const Role role = roles_[input];
        if (role == Role::reference && frame != std::max<std::int64_t>(own_time_, 0)) return;
        pyramid().stage(staged_frames_, region, voxels);
        staged_voxels_ += voxel_count(region.extent);
        if (staged_voxels_ < frame_voxels_) return;
        staged_voxels_ = 0;

        if (role == Role::mask) {
            if (!pyramid().load_mask(slots_ - 1)) refuse_series("the mask is empty", "mask");
        } else if (role == Role::reference) {
            load_reference();
        } else if (frame == 0 && own_time_ == 0) {
            load_reference();
            positions_.emplace_back();
        } else if (++staged_frames_ == batch_ || frame + 1 == times_) {
            track_batch(std::exchange(staged_frames_, 0));
        }
    }

    void finish(Messages& /*messages*/) override {
        follower_.reset();
        pyramid_.reset();
        is_finished_ = true;
    }

    const std::vector<Position>& positions() const { return positions_; }

private:
    Pyramid& pyramid() { return pyramid_.value(); }

    void load_reference() {
        const std::string name =
            own_time_ < 0 ? "the reference" : fmt::format("time point {}, the reference,", own_time_);
        if (!pyramid().has_contrast(0))
            refuse_series(fmt::format("{} is blank where the series lies; choose another with --to", name),
                          "to");
        pyramid().load(fixed_, 1);
        if (pyramid().voxels_of(0, fixed_) < 16) {
            refuse_series(fmt::format(
                "{} has too few voxels to compare, without its edges, NaN and what a mask leaves out", name));
        }
    }

    void track_batch(int count) {
        std::vector<bool> is_blank(count);
        for (int i = 0; i < count; ++i) is_blank[i] = !pyramid().has_contrast(i);
        const int first_slot = 1 - fixed_;
        pyramid().load(first_slot, count);
        Follower& follower = follower_.value();
        const std::vector<Fit> fits = follower.first_fits(fixed_, first_slot, count);
        for (int i = 0; i < count; ++i) {
            if (std::ssize(positions_) == own_time_) {
                follower.restart();
                positions_.emplace_back();
                continue;
            }
            const std::optional<Fit> fit = is_blank[i] ? std::nullopt : follower.confirmed(fits[i]);
            fit ? add(*fit) : add_unmatched(is_blank[i]);
        }
    }

    void add(const Fit& fit) {
        const Affine matrix = levels_.in_world(fit.trial.pose);
        positions_.push_back(
            {follows_ ? product(matrix, positions_.back().matrix) : matrix, fit.correlation});
        if (!follows_) return;
        fixed_ = fit.trial.moving;
        follower_.value().restart();
    }

    void add_unmatched(bool is_blank) {
        if (!keeps_unmatched_) {
            constexpr const char* lost =
                "matches the reference nowhere, or in several places alike. If the sample changes or leaves "
                "the field, try --to previous";
            refuse_series(
                fmt::format("time point {} {}; --keep-unmatched goes on past such time points",
                            positions_.size(),
                            is_blank   ? "is blank"
                            : follows_ ? "matches the one before it nowhere, or in several places alike"
                                       : lost),
                "keep-unmatched");
        }
        positions_.push_back({positions_.empty() ? grids::identity : positions_.back().matrix, NAN, false});
    }

    std::vector<Role> roles_;
    std::int64_t times_;
    /// The time point that is the reference, or -1.
    std::int64_t own_time_;
    bool follows_;
    bool turns_;
    Contrast contrast_;
    bool keeps_unmatched_;
    Messages& messages_;
    Levels levels_;
    std::int64_t frame_voxels_;
    int batch_;
    /// The reference's, a batch's and the mask's.
    int slots_;
    std::optional<Pyramid> pyramid_;
    std::optional<Follower> follower_;
    bool is_finished_ = false;

    int staged_frames_ = 0;
    std::int64_t staged_voxels_ = 0;
    /// The reference's slot. Where it follows the series, slots 0 and 1 take turns.
    int fixed_ = 0;
    std::vector<Position> positions_;
};

}  // namespace

std::vector<Position> track(Graph& graph, const Tracking& tracking) {
    std::vector<Node> inputs;
    std::vector<Tracker::Role> roles;
    const auto add = [&](const Node& node, Tracker::Role role) {
        // An evaluation puts the volumes that it computes aside, but not a view of one.
        inputs.push_back(graph.described_as(node, node->info));
        roles.push_back(role);
    };
    if (tracking.mask) add(tracking.mask, Tracker::Role::mask);
    if (tracking.reference || tracking.reference_time > 0)
        add(tracking.reference ? tracking.reference : tracking.series, Tracker::Role::reference);
    add(tracking.series, Tracker::Role::series);
    const auto tracker = std::make_shared<Tracker>(tracking, std::move(roles), graph.messages());
    try {
        return graph.evaluate(graph.on_host(tracker, inputs)).positions();
    } catch (const BudgetError& error) {
        if (tracker->host_memory() < error.least() / 4) throw;
        throw BudgetError(fmt::format("motion-correct holds a few whole frames; this job needs at least "
                                      "--memory {}, or a coarser --resolution",
                                      text::format_bytes(error.least())),
                          error.least());
    }
}

}  // namespace volfilter::motion
