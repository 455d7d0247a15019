#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>

/// The surface within a cell of 2x2x2 voxels, for each of its 256 cases. The voxel (x, y, z) is inside if the
/// bit x + 2y + 4z is set.
namespace volfilter::shape {

__extension__ using Int128 = __int128;

/// Whole multiples of one `step`, so that their sums are exact in any order. None is above 2^38.
struct CaseAreas {
    std::array<std::uint64_t, 256> steps{};
    double step = 0;
};

/// What happens on a face whose inside voxels are those of one diagonal.
enum class Diagonals {
    /// They are cut off singly. Neighbouring cells agree on that, so the surface is closed.
    parted,
    /// Whichever voxels are fewer in the cell are cut off, as in Lorensen and Cline's paper and in Nikolov et
    /// al.
    fewer_parted,
};

/// The columns of `axes` are the steps from a voxel to its neighbours.
CaseAreas case_areas(const Eigen::Matrix3d& axes, Diagonals diagonals);

/// How much more the closed surface holds of a cell than the voxels that are inside do, in 48ths of it.
int excess_of_case(int cell_case);

}  // namespace volfilter::shape
