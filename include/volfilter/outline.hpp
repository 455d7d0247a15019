#pragma once

#include <memory>

#include "volfilter/pipeline.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// What a pipeline would do to a volume, found without a voxel of it. For frameworks that stream by
/// themselves, and ask for one region at a time; and for editors, which compute again what has changed.
class Outline {
public:
    /// Throws whatever a run would find wrong with the steps' parameters.
    Outline(const Pipeline& pipeline, const VolumeInfo& input);

    const VolumeInfo& result() const;
    /// False if some step goes over a whole volume whatever the region, as an automatic threshold does.
    bool is_local() const { return is_local_; }
    /// The part of the input that a region of the result depends on.
    Region needs(const Region& region) const;
    /// The other way: a box that holds all of the result that depends on a region of the input. It is empty
    /// if nothing does.
    Region affects(const Region& edit) const;

private:
    Node input_;
    Node result_;
    bool is_local_;
};

/// The volume `whole`, of which only `part` is at hand, from voxel `start` on. The rest reads as zero, so
/// `part` must hold all that `Outline::needs` names for the run's region.
std::shared_ptr<Source> partial_source(VolumeInfo whole, const Volume& part, const Index& start);

}  // namespace volfilter
#pragma GCC visibility pop
