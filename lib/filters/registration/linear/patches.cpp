#include "filters/registration/linear/patches.hpp"

#include <algorithm>
#include <cmath>

#include "core/tiling.hpp"
#include "filters/registration/linear/information.hpp"
#include "filters/registration/solver_kernel.hpp"

namespace volfilter::registration::linear {
namespace {

// As in patches.cl.
constexpr int tile = 32;
constexpr int trial_floats = 13;
constexpr int result_floats = 16;
constexpr int summary_floats = 9;
enum Task { correlation, difference, information, joint_counts };

/// In standard deviations. A patch that is a tenth ground has its mean this far from that.
constexpr float clearance = 3;

Grid grid_of(const Target& target, std::int64_t patches) {
    return target.uses_cpu_schedule() ? patches / tile : patches;
}

/// A kernel does not read a mask that is not there, but must be given some buffer.
const RawBuffer& mask_of(const Scan& scan) {
    if (scan.mask) return *scan.mask;
    return scan.values;
}

void reserve(const Target& target, std::optional<Buffer<float>>& buffer, std::size_t count) {
    if (!buffer || buffer->size() < count)
        buffer = uncleared<float>(target, static_cast<std::int64_t>(count));
}

}  // namespace

Box box_around(const Scan& scan, const Region& region) {
    Box box = shift_of(to_point(region.start).array() - 0.5);
    box.linear() = to_point(region.extent).asDiagonal();
    return to_map(scan.affine) * box;
}

/// Places for patches, and what each would hold.
struct Patches::Candidates {
    float corner(int patch, int axis) const { return corners[axis * count + patch]; }
    float share(int patch) const { return summaries[patch]; }
    float variance(int patch) const { return share(patch) > 0.2F ? summaries[count + patch] : 0; }
    float mean(int patch) const { return summaries[8 * count + patch]; }
    float slopes(int patch, int a, int b) const {
        return summaries[(a == b ? 2 + a : 5 + ((a + 1) % 3 == b ? a : b)) * count + patch];
    }

    int count;
    std::vector<float> corners;
    std::vector<float> summaries{};
};

Patches::Patches(const Target& target, const Scan& own, Scan other, const Box& box, int wanted,
                 std::optional<float> ground)
    : target_(target),
      other_(std::move(other)),
      to_other_(to_map(other_.affine).inverse()),
      to_world_(to_map(own.affine)),
      compare_(kernel("compare_patches")) {
    const bool is_flat = own.extent.z == 1;
    shape_.side = is_flat ? Int3{6, 6, 1} : Int3{4, 4, 4};
    const double voxel = std::abs(to_world_.linear().determinant());
    spacing_ = is_flat ? std::sqrt(voxel / to_world_.linear().col(2).norm()) : std::cbrt(voxel);
    const Box in_voxels = to_world_.inverse() * box;
    const double room = is_flat ? in_voxels(0, 0) * in_voxels(1, 1) : in_voxels.linear().determinant();
    // Places count from the middle, so that floats hold them well.
    const Point origin = (in_voxels * Point(0.5, 0.5, 0.5)).array().round();
    for (int axis = 0; axis < 3; ++axis) shape_.origin.at(axis) = static_cast<float>(origin[axis]);
    to_world_ = to_world_ * shift_of(origin);

    // More places are tried where few show anything, as in a thin mask or among sparse spots.
    const auto most = static_cast<int>(std::clamp(room / 4, 1.0, ground ? 12.0 * wanted : 65536.0));
    for (int count = ground ? most : std::min(3 * wanted, most);; count = std::min(4 * count, most)) {
        const Candidates candidates = survey(own, box, static_cast<int>(round_up(count, tile)));
        double sum = 0;
        std::vector<int> chosen;
        for (int i = 0; i < candidates.count; ++i) {
            const float variance = candidates.variance(i);
            if (!(variance > 0)) continue;
            if (ground && std::abs(candidates.mean(i) - *ground) < clearance * std::sqrt(variance)) continue;
            sum += variance;
            chosen.push_back(i);
        }
        shape_.floor = static_cast<float>(0.02 * sum / std::max<double>(chosen.size(), 1) + 1e-7);
        std::erase_if(chosen, [&](int i) { return candidates.variance(i) <= 2 * shape_.floor; });
        if (2 * std::ssize(chosen) < wanted && count < most) continue;
        const double voxels = room * static_cast<double>(chosen.size()) / candidates.count;
        chosen.resize(std::min<std::size_t>(chosen.size(), wanted));
        independent_ = std::min(static_cast<double>(chosen.size()), voxels / (is_flat ? 36 : 64));
        keep(own, candidates, chosen);
        return;
    }
}

Kernel Patches::kernel(const std::string& name) const {
    return solver_kernel(target_, "registration/patches.cl", name,
                         {kernel_struct<ScanShape>("ScanShape"), kernel_struct<PatchShape>("PatchShape")});
}

Patches::Candidates Patches::survey(const Scan& own, const Box& box, int count) {
    const Affine to_place = to_affine(to_world_.inverse() * box);
    Candidates candidates{count, std::vector<float>(std::size_t{3} * count)};
    for (int i = 0; i < count; ++i) {
        const Point point = even_point(i);
        const double* at = point.data();
        for (int axis = 0; axis < (own.extent.z == 1 ? 2 : 3); ++axis) {
            const double centre = to_place[axis][axis] * at[axis] + to_place[axis][3];
            candidates.corners[axis * count + i] = static_cast<float>(centre - 0.5 * (shape_.side[axis] - 1));
        }
    }
    shape_.count = count;
    candidates.summaries = take(own, Buffer<float>(candidates.corners, target_.device), false).read().get();
    return candidates;
}

Buffer<float> Patches::take(const Scan& own, const Buffer<float>& corners, bool keeps) const {
    const int each = keeps ? 2 * shape_.side[0] * shape_.side[1] * shape_.side[2] : summary_floats;
    Buffer<float> output = uncleared<float>(target_, std::int64_t{each} * shape_.count);
    kernel("take_patches")(grid_of(target_, shape_.count), own.values, mask_of(own),
                           ScanShape{to_int3(own.extent), own.mask ? 1 : 0}, shape_, corners, keeps ? 1 : 0,
                           output);
    return output;
}

void Patches::keep(const Scan& own, const Candidates& candidates, const std::vector<int>& chosen) {
    count_ = static_cast<int>(chosen.size());
    shape_.count = static_cast<int>(round_up(std::max(count_, 1), tile));
    // Those that fill the last tile lie outside.
    std::vector<float> corners(std::size_t{3} * shape_.count, -1e9F);
    // Sums over places in voxels, which are brought into the world afterwards.
    ChangeMatrix curvature = ChangeMatrix::Zero();
    double* sums = curvature.data();
    double* moments = moments_.data();
    for (int i = 0; i < count_; ++i) {
        const int patch = chosen[i];
        std::array<double, 4> centre{0, 0, 0, 1};
        for (int axis = 0; axis < 3; ++axis) {
            corners[axis * shape_.count + i] = candidates.corner(patch, axis);
            centre[axis] = candidates.corner(patch, axis) + 0.5 * (shape_.side[axis] - 1);
        }
        whole_share_ += candidates.share(patch);
        // A few hundred tell the curvature well enough.
        if (i >= 512) continue;
        std::array<double, 16> places{};
        double* place = places.data();
        for (int j = 0; j < 16; ++j) place[j] = centre[j / 4] * centre[j % 4];
        for (int axis = 0; axis < 3; ++axis)
            place[5 * axis] += (shape_.side[axis] * shape_.side[axis] - 1) / 12.0;
        for (int j = 0; j < 16; ++j) moments[j] += place[j];
        for (int pair = 0; pair < 9; ++pair) {
            const double slopes = candidates.share(patch) * candidates.slopes(patch, pair / 3, pair % 3) /
                                  (candidates.variance(patch) + shape_.floor);
            for (int j = 0; j < 16; ++j)
                sums[(pair / 3 * 4 + j / 4) * 12 + pair % 3 * 4 + j % 4] += slopes * place[j];
        }
    }
    corners_.emplace(corners, target_.device);
    taken_ = take(own, *corners_, true);
    if (count_ == 0) return;

    const Matrix3 to_slopes = to_world_.linear().inverse().transpose();
    ChangeMatrix to_world;
    for (int pair = 0; pair < 9; ++pair)
        to_world.block<4, 4>(pair / 3 * 4, pair % 3 * 4) = to_slopes(pair / 3, pair % 3) * to_world_.matrix();
    curvature_ = to_world.lazyProduct(curvature).eval().lazyProduct(to_world.transpose());
    moments_ = to_world_.matrix() * (moments_ / moments_(3, 3)) * to_world_.matrix().transpose();
    // What the patches say nothing of, such as a shift along a tube, still has some stiffness.
    const double stiffness = 0.02 * (curvature_(3, 3) + curvature_(7, 7) + curvature_(11, 11));
    for (int row = 0; row < 12; row += 4) curvature_.block<4, 4>(row, row) += stiffness * moments_;
}

double Patches::length_of(const Change& change) const {
    const double* rows = change.data();
    const double* moments = moments_.data();
    double square = 0;
    for (int i = 0; i < 48; ++i) square += rows[i / 4] * moments[i % 16] * rows[i / 16 * 4 + i % 4];
    return std::sqrt(std::max(square, 0.0));
}

double Patches::distance(const Map& a, const Map& b) const {
    Change difference;
    for (int i = 0; i < 12; ++i) difference[i] = a(i / 4, i % 4) - b(i / 4, i % 4);
    return length_of(difference);
}

void Patches::add_trial(const Map& map, int roll, std::vector<float>& trials) const {
    const Map to_index = to_other_ * map * to_world_;
    for (int i = 0; i < 12; ++i) trials.push_back(static_cast<float>(to_index.data()[i % 4 * 4 + i / 4]));
    trials.push_back(static_cast<float>(roll));
}

std::vector<float> Patches::launch(std::vector<float> trials, Metric metric) {
    const auto patches = static_cast<std::int64_t>(trials.size() / trial_floats) * shape_.count;
    std::vector<float> results(patches / tile * result_floats);
    reserve(target_, trials_, trials.size());
    reserve(target_, results_, results.size());
    trials_->write(std::move(trials));
    const auto run = [&](Task task) {
        const RawBuffer& unused = *results_;
        return compare_(grid_of(target_, patches), other_.values, mask_of(other_),
                        ScanShape{to_int3(other_.extent), other_.mask ? 1 : 0}, shape_, *corners_, *taken_,
                        *trials_, static_cast<int>(task), pulls_ ? *pulls_ : unused,
                        counts_ ? *counts_ : unused, *results_);
    };
    if (metric == Metric::mi) {
        if (!counts_) counts_ = uncleared<std::int32_t>(target_, std::int64_t{count_copies} * joint_bins);
        reserve(target_, pulls_, joint_bins);
        counts_->zero();
        run(joint_counts);
        pulls_->write(information_pulls(counts_->read().get()));
    }
    const Future<void> compared = run(metric == Metric::mi    ? information
                                      : metric == Metric::ssd ? difference
                                                              : correlation);
    results_->read_bytes(results.data(), results.size() * sizeof(float), {}).get();
    compared.get();
    return results;
}

Agreement Patches::agreement_of(const Map& map, const float* results, int trials) const {
    std::array<double, result_floats> all{};
    double* sums = all.data();
    for (int i = 0; i < trials * shape_.count / tile * result_floats; ++i)
        sums[i % result_floats] += results[i];
    Agreement agreement;
    if (!(sums[12] > 0)) return agreement;
    Eigen::Map<Rows>(agreement.gradient.data()) =
        (to_other_ * map).linear().transpose() * Eigen::Map<Rows>(sums) * to_world_.matrix().transpose();
    agreement.overlap = sums[12] / whole_share_ / trials;
    agreement.square = sums[13] / sums[12];
    agreement.signed_square = sums[14] / sums[12];
    agreement.fourth = sums[15] / sums[12];
    return agreement;
}

std::vector<Agreement> Patches::compare(const std::vector<Map>& maps, Metric metric) {
    std::vector<float> trials;
    for (const Map& map : maps) add_trial(map, 0, trials);
    const std::vector<float> results = launch(std::move(trials), metric);
    std::vector<Agreement> agreements;
    for (std::size_t i = 0; i < maps.size(); ++i)
        agreements.push_back(agreement_of(maps[i], results.data() + i * results.size() / maps.size(), 1));
    return agreements;
}

Agreement Patches::by_chance(const Map& map) {
    const int tiles = shape_.count / tile;
    const int rolls = std::clamp(tiles - 1, 1, std::max(1, 64 / tiles));
    std::vector<float> trials;
    // Half of a tile is a whole number of any device's vectors.
    for (int i = 0; i < rolls; ++i) add_trial(map, i * tile + tile / 2, trials);
    return agreement_of(map, launch(std::move(trials), Metric::ncc).data(), rolls);
}

}  // namespace volfilter::registration::linear
