#include "filters/render/casting.hpp"

namespace volfilter::render {
namespace {

/// What the two stages share. Both take all of the volume.
class CastingStage : public MapStage {
public:
    CastingStage(std::shared_ptr<const Casting> casting, bool samples)
        : casting_(std::move(casting)), samples_(samples) {}

    bool interpolates() const override { return samples_; }
    bool raises_flags() const override { return false; }
    std::vector<AnyValue> values() const override { return casting_->values(); }
    std::vector<std::byte> table() const override { return casting_->table(); }
    std::size_t table_bytes() const override { return casting_->table_bytes(); }

protected:
    const Casting& casting() const { return *casting_; }

private:
    std::shared_ptr<const Casting> casting_;
    bool samples_;
};

class KeyStage final : public CastingStage {
public:
    using CastingStage::CastingStage;

    double cost(const Target& /*target*/) const override {
        return 2 * std::pow(casting().block_side() + 1, 3);
    }
    Region needs(std::size_t /*input*/, const Region& /*output*/) const override {
        return {{}, casting().volume};
    }
    bool writes_textures() const override { return true; }

    void rehearse(const Launch& launch) const override { casting().key_kernel(launch); }
    void run(const Launch& launch) const override { casting().make_keys(launch); }
};

class RayStage final : public CastingStage {
public:
    using CastingStage::CastingStage;

    double cost(const Target& /*target*/) const override { return casting().cost(); }
    double texture_gain() const override { return 4; }
    std::optional<Extent> least_task(const Target& /*target*/) const override { return Extent{32, 32, 1}; }
    Region needs(std::size_t input, const Region& output) const override {
        if (input == 2) return output;
        return {{}, input == 0 ? casting().volume : casting().blocks_in(casting().volume)};
    }
    int components(std::size_t input) const override { return input == 2 ? 2 : 1; }
    int output_components() const override { return casting().components; }
    bool writes_textures() const override { return casting().components == 1; }

    void rehearse(const Launch& launch) const override { casting().ray_kernel(launch); }
    void run(const Launch& launch) const override { casting().cast(launch, {}); }
};

}  // namespace

Node cast_whole(Graph& graph, const Casting& casting, const Node& volume, const Node& backdrop,
                const VolumeInfo& picture, bool samples) {
    const auto shared = std::make_shared<const Casting>(casting);
    const VolumeInfo& info = volume->info;
    std::vector inputs{
        volume,
        graph.map(std::make_shared<KeyStage>(shared, samples), {volume},
                  {casting.blocks_in(info.extent), PixelType::float32, {}, info.times, info.channels})};
    if (backdrop) inputs.push_back(backdrop);
    return graph.map(std::make_shared<RayStage>(shared, samples), std::move(inputs), picture);
}

}  // namespace volfilter::render
