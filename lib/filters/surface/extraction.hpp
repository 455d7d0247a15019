#pragma once

#include <memory>
#include <mutex>

#include "filters/surface/mesh_sink.hpp"
#include "filters/surface/sweep.hpp"
#include "graph/hooks.hpp"

namespace volfilter::surface {

/// Sweeps a volume in tiles of whole rows, smooths the surface, writes it and reports it.
class Extraction final : public Reduction, public TakesRoom {
public:
    struct Ends {
        /// May be null.
        std::shared_ptr<MeshSink> file;
        /// Whether the caller is given the mesh.
        bool reports;
        std::string scratch;
        /// Why there is no surface, if there is none.
        std::string if_empty;
    };

    Extraction(const Recipe& recipe, PixelType type, Ends ends);

    std::size_t take_room(const Room& room) override;
    double cost(const Target& /*target*/) const override { return recipe_.are_labels ? 48 : 24; }
    Extent grain() const override { return tile_; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return Sweep::needs(recipe_, output);
    }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return Sweep::scratch(recipe_, tile_);
    }
    std::size_t host_memory() const override { return Sweep::host_memory(tile_); }
    std::vector<std::byte> table() const override { return recipe_.cases(); }
    void rehearse(const Launch& launch) const override;

    Partial run(const Launch& launch) const override;
    void merge(std::int64_t /*time*/, std::int64_t /*channel*/, const Partial& /*partial*/) override {}
    void on_flags(std::uint32_t flags, Messages& messages) const override;
    void finish(Messages& messages) override;

private:
    /// What the tiles have given. It may be far too much for partial values, so launches put it here.
    struct Findings {
        std::mutex mutex;
        MeshStore store;
        Counts stored;
        std::vector<Strip> strips;
        std::optional<Target> target;
    };

    bool fits(const Extent& tile, const Room& room) const;
    bool is_one_tile() const { return tile_ == recipe_.size; }
    MeshStore joined(Messages& messages);

    Recipe recipe_;
    PixelType type_;
    Ends ends_;
    Extent tile_;
    Allowance allowance_;
    std::unique_ptr<Findings> found_ = std::make_unique<Findings>();
};

}  // namespace volfilter::surface
