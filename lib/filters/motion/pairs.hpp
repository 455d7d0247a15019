#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace volfilter::motion {

/// The joint histogram of a fixed frame and a moving one, with a row for each bin of the fixed values.
class Pairs {
public:
    static constexpr int bins = 48;
    static constexpr std::size_t cells = std::size_t{bins} * bins;
    static constexpr int counts_of_a_voxel = 16;

    Pairs() = default;
    explicit Pairs(const std::vector<std::uint32_t>& counts);

    double voxels() const { return voxels_; }
    /// In nats.
    double mutual_information() const { return information_; }
    /// As information.cl takes them. All are 0 if nothing has been counted.
    const std::vector<float>& pulls() const { return pulls_; }

private:
    double voxels_ = 0;
    double information_ = 0;
    std::vector<float> pulls_ = std::vector<float>(cells);
};

}  // namespace volfilter::motion
