#pragma once

#include <functional>

#include "filters/shape/cell_cases.hpp"
#include "filters/shape/sorted_records.hpp"

namespace volfilter::shape {

/// `SurfacePatch` in cells.cl.
struct SurfacePatch {
    std::uint64_t owner;
    std::uint64_t place;
    std::array<std::uint64_t, 8> voxels;
    /// The box of its surface cells, within the tile.
    std::array<std::uint8_t, 3> least;
    std::array<std::uint8_t, 3> most;
    std::uint16_t cells;
};

/// Finds how far each cell of one surface is from the nearest cell of another, on a device. Many small
/// surfaces share a launch, and one that passes the memory goes in pieces.
class NearestCells {
public:
    /// How the squares of steps along each axis count, and the axes along which the volume has one voxel.
    struct Space {
        std::array<float, 3> weights;
        Int3 flat;
    };
    /// Is given the squares of the distances of some cells, and their cases. At most 2^24 come at once.
    using Taker = std::function<void(const Weight& name, std::span<const float> squares,
                                     std::span<const std::uint8_t> cases)>;

    /// The launch only chooses the schedule.
    static Kernel kernel(const Launch& launch);

    NearestCells(const Target& target, const Space& space, const SortedRecords<SurfacePatch>& patches,
                 std::size_t memory, Taker take, Messages& messages);

    /// Without a patch `to`, all distances are infinite. `name` comes back with them, by `finish` at the
    /// latest.
    void measure(const Stretch& from, const Stretch& to, const Weight& name);
    void finish();

private:
    /// `Branch` in nearest_cells.cl.
    struct Branch {
        std::array<float, 3> least{HUGE_VALF, HUGE_VALF, HUGE_VALF};
        std::int32_t child = 0;
        std::array<float, 3> most{-HUGE_VALF, -HUGE_VALF, -HUGE_VALF};
        std::int32_t axis = 0;

        void enclose(const Branch& other);
    };
    /// `Query` in nearest_cells.cl.
    struct Query {
        Int3 origin;
        std::int32_t root;
        std::int32_t twin;
        std::int32_t first_result;
    };
    struct Piece {
        Stretch patches;
        Branch box{};
        std::size_t cells = 0;
    };

    static Branch box_of(const SurfacePatch& patch);
    float square_between(const Branch& a, const Branch& b) const;
    std::vector<Piece> pieces_of(const Stretch& patches, std::size_t most_cells);
    void ask(const Piece& from, const Weight& name);
    /// Gives the queries from `first_query` a tree of those patches.
    void aim(std::size_t first_query, const Stretch& to);
    void grow(std::size_t branch, std::size_t begin, std::size_t end);
    void search();

    Target target_;
    Kernel kernel_;
    Space space_;
    SortedRecords<SurfacePatch>::Reader reader_;
    std::size_t most_patches_;
    Taker take_;
    Messages& messages_;

    // What waits for a launch.
    std::vector<Query> queries_;
    std::vector<SurfacePatch> asking_;
    std::vector<SurfacePatch> patches_;
    std::vector<Branch> branches_;
    std::vector<std::pair<Weight, Stretch>> results_;
    std::size_t cells_ = 0;
    /// Once they have been searched.
    std::optional<Buffer<float>> squares_;
    std::optional<Buffer<std::uint8_t>> cases_;
};

}  // namespace volfilter::shape
