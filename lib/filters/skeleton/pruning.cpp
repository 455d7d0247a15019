#include "filters/skeleton/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/metric.hpp"
#include "filters/skeleton/topology.hpp"

namespace volfilter::skeleton {
namespace {

/// Spacings are stored with limited precision, which must not decide for a spur of just the length.
constexpr double spur_limit = 1 - 1e-6;

/// Tips by the lengths of their spurs, which only ever grow.
class TipQueue {
public:
    /// Lengths that differ by less may be taken in either order.
    static constexpr double grades = 1024;

    TipQueue(std::size_t memory, const std::string& scratch) : entries_(memory, scratch) {}

    static int grade_of(double length) { return static_cast<int>(length * grades); }
    bool empty() const { return lists_.empty(); }
    void push(int grade, const Index& tip) {
        ++count_;
        entries_.set(count_, {tip, std::exchange(lists_[grade], count_)});
    }
    std::pair<int, Index> pop() {
        const auto [grade, last] = *lists_.begin();
        const Entry entry = entries_.get(last);
        lists_[grade] = entry.before;
        if (entry.before == 0) lists_.erase(grade);
        return {grade, entry.tip};
    }

private:
    struct Entry {
        Index tip;
        std::uint64_t before;
    };

    PagedArray<Entry> entries_;
    std::uint64_t count_ = 0;
    std::map<int, std::uint64_t> lists_;
};

/// Returns the voxel of the junction that the spur hung on.
Index remove_spur(VoxelSet& skeleton, Index at) {
    for (std::uint32_t around = skeleton.around(at); std::popcount(around) == 1;) {
        skeleton.remove(at);
        at = at + first_step(around);
        around = skeleton.around(at);
    }
    return at;
}

/// Takes away what only served to hold a spur. Returns the tips that this has made.
std::vector<Index> tidy_junction(VoxelSet& skeleton, const Index& junction) {
    std::vector<Index> tips;
    for (std::vector<Index> due{junction}; !due.empty();) {
        const Index at = due.back();
        due.pop_back();
        if (skeleton.label_at(at) == 0) continue;
        const std::uint32_t around = skeleton.around(at);
        if (std::popcount(around) == 1) tips.push_back(at);
        if (std::popcount(around) < 2 || !BareSurface(around).is_simple()) continue;
        skeleton.remove(at);
        for (std::uint32_t left = around; left != 0; left &= left - 1) due.push_back(at + first_step(left));
    }
    return tips;
}

}  // namespace

Pruning::Pruning(const Length& length, const VolumeInfo& info) {
    const Vec3<double> voxels = length.in_voxels(info.geometry);
    is_none_ = voxels == Vec3<double>{};
    // A length of zero along one axis lets no spur go that way.
    for (int axis = 0; axis < 3; ++axis) steps_[axis] = 1 / std::max(voxels[axis], 1e-9);
    if (length.unit() != Unit::vox) cosines_ = Metric(info.geometry, info.extent).cosines;
}

Pruning::Pruning(Judge judge, const Extent& volume) : judge_(std::move(judge)) {
    const double step = 1 / static_cast<double>(std::max({volume.x, volume.y, volume.z}));
    steps_ = {step, step, step};
}

template <class T>
double Pruning::length_of(const Vec3<T>& way) const {
    const auto along = [&](int axis) { return static_cast<double>(way[axis]) * steps_[axis]; };
    double square = 0;
    for (int i = 0; i < 9; ++i) square += along(i / 3) * along(i % 3) * cosines_.at(i / 3).at(i % 3);
    return std::sqrt(square);
}

bool Pruning::is_short(const Vec3<double>& way) const {
    return !is_none_ && length_of(way) < spur_limit;
}

/// Chords over a few voxels are hardly longer than the curve, as single steps would be.
std::optional<double> Pruning::spur_at(VoxelSet& skeleton, const Index& tip) const {
    constexpr int steps_in_chord = 4;
    std::uint32_t ahead = skeleton.label_at(tip) != 0 ? skeleton.around(tip) : 0;
    if (std::popcount(ahead) != 1) return std::nullopt;
    double length = 0;
    Index at = tip;
    Index chord_start = tip;
    for (std::int64_t steps = 1; std::popcount(ahead) == 1 && length < spur_limit; ++steps) {
        const Index step = first_step(ahead);
        at = at + step;
        ahead = skeleton.around(at) & ~neighbour_at(Index{} - step);
        if (steps % steps_in_chord == 0) length += length_of(at - std::exchange(chord_start, at));
    }
    length += length_of(at - chord_start);
    const bool is_spur = ahead != 0 && length < spur_limit && (!judge_ || judge_(tip, at));
    return is_spur ? std::optional(length) : std::nullopt;
}

void Pruning::apply(VoxelSet& skeleton, std::size_t memory, const std::string& scratch,
                    Messages& messages) const {
    if (is_none_) return;
    // A length far past the volume's size would put all spurs into one grade.
    const double longest = std::min(1.0, 2 * length_of(skeleton.extent()));
    const auto grade_of = [&](double length) { return TipQueue::grade_of(std::min(length / longest, 1.0)); };
    TipQueue queue(memory, scratch);
    const auto offer = [&](const Index& tip) {
        if (const auto length = spur_at(skeleton, tip)) queue.push(grade_of(*length), tip);
    };
    skeleton.for_each(messages, offer);
    for (std::int64_t taken = 1; !queue.empty(); ++taken) {
        if (taken % 4096 == 0) messages.check();
        const auto [grade, tip] = queue.pop();
        const std::optional<double> length = spur_at(skeleton, tip);
        if (!length) continue;
        if (grade_of(*length) > grade) {
            queue.push(grade_of(*length), tip);
        } else {
            std::ranges::for_each(tidy_junction(skeleton, remove_spur(skeleton, tip)), offer);
        }
    }
}

}  // namespace volfilter::skeleton
