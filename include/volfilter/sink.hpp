#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/source.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Where voxels go. A run calls `begin`, writes every voxel, and ends with `flush` and `commit`; after any
/// failure it calls `discard`. Calls come from one thread at a time, though not always the same one.
class Sink {
public:
    virtual ~Sink() = default;

    /// Whether it can store a scaling. If not, it is given real values.
    virtual bool holds_scaling() const { return false; }
    /// Whether it has the voxels of a whole result of this extent. A run on a region then begins it with the
    /// whole, and writes only that region.
    virtual bool holds_whole(const Extent& /*result*/) const { return false; }
    /// Throws if it cannot hold such a volume.
    virtual void begin(const VolumeInfo& info) = 0;
    /// Asked after `begin`.
    virtual Layout layout() const { return {}; }
    virtual void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) = 0;
    /// Memory to fill in place of a `write`. Called only where the layout offers `memory` or `pinned`.
    virtual Loan<VoxelSpan> lend_for_writing(std::int64_t frame, const Region& region);
    /// Does all that may still fail, so that no output of a run is replaced unless all can be.
    virtual void flush() {}
    /// Puts the output in place. It flushes, if that has not been done.
    virtual void commit() {}
    virtual void discard() noexcept {}
    /// The files or folders that it would create, replace or delete. The first is the one that was named.
    virtual std::vector<std::string> files() const { return {}; }
    /// One of those, or a file within one, that exists and is no part of an earlier output of this name. A
    /// run replaces such a file only by force.
    virtual std::optional<std::string> foreign_file() const { return std::nullopt; }
    /// Where one output of a run lies within another, each is told of the other before anything else. The run
    /// is refused unless both agree, as a store and its labels do. The outer one is then committed first.
    virtual bool nests_with(const std::string& /*other*/, const VolumeInfo& /*its_info*/) { return false; }
};

/// Collects a result in memory.
class VolumeSink final : public Sink {
public:
    /// Allocates the result.
    VolumeSink() = default;
    /// Writes into `target`, which must have the result's type, and its size or the region's.
    explicit VolumeSink(Volume target) : volume_(std::move(target)) {}

    const Volume& volume() const { return volume_; }

    bool holds_whole(const Extent& result) const override {
        return !volume_.empty() && volume_.extent() == result;
    }
    void begin(const VolumeInfo& info) override;
    Layout layout() const override;
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override;
    Loan<VoxelSpan> lend_for_writing(std::int64_t frame, const Region& region) override;

private:
    Volume volume_;
};

/// Takes one packed slice, which is valid during the call.
using SliceWriter = std::function<void(std::int64_t frame, std::int64_t z, const ConstVoxelSpan& slice)>;

/// A sink that hands over each slice once, in order.
std::shared_ptr<Sink> slice_sink(SliceWriter write_slice);

}  // namespace volfilter
#pragma GCC visibility pop
