#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "volfilter/volume.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// The order in which a source gives, or a sink takes, its voxels.
enum class Access {
    /// Any region, in any order.
    random,
    /// Stored in chunks. A source gives any region, at the cost of the chunks that it touches. A sink is
    /// given whole chunks (cut off at the volume's edge), each once, frame after frame.
    chunked,
    /// In memory order. Each region is whole slices, or whole rows of one slice. A sink is given every
    /// row once. A source may be asked to skip ahead; it is asked to go back only by another run.
    sequential,
};

/// Whether voxels can be used where they lie, without a copy.
enum class Lending {
    none,
    mapped,  ///< regions of whole rows, which take up memory while they are on loan
    memory,  ///< any region; it is in memory anyway
    pinned,  ///< the same, and page-locked
};

/// How a source or sink keeps its voxels. The planner shapes bricks to suit.
struct Layout {
    Access access = Access::random;
    Extent chunk{1, 1, 1};
    Lending lending = Lending::none;
    /// The most bytes that it holds for itself while in use. They count against the memory budget.
    std::size_t working_memory = 0;

    bool is_in_memory() const { return lending == Lending::memory || lending == Lending::pinned; }
};

/// Where voxels come from. A run calls it from one thread at a time, though not always the same one.
class Source {
public:
    virtual ~Source() = default;

    virtual const VolumeInfo& info() const = 0;
    virtual Layout layout() const { return {}; }
    /// Fills `into`, which has the region's extent and the source's type, in the host's byte order.
    virtual void read(std::int64_t frame, const Region& region, const VoxelSpan& into) = 0;
    /// Called only where the layout offers lending.
    virtual Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region);
    /// The files that it reads, or would read if they were there. A folder stands for all that is in it.
    virtual std::vector<std::string> files() const { return {}; }
};

std::shared_ptr<Source> as_source(Volume volume);

/// Fills one packed slice.
using SliceReader = std::function<void(std::int64_t frame, std::int64_t z, const VoxelSpan& slice)>;

/// A source that asks for each slice at most once in a run, in order.
std::shared_ptr<Source> slice_source(VolumeInfo info, SliceReader read_slice);

/// Reads a whole source into memory, with its scaling applied.
Volume read(const std::shared_ptr<Source>& source);

}  // namespace volfilter
#pragma GCC visibility pop
