#include "cluster/block_runs.hpp"

#include <algorithm>

#include "platform/recycling.hpp"
#include "platform/system.hpp"
#include "run/graph_run.hpp"
#include "run/resources.hpp"

namespace volfilter::blocks {
namespace {

/// Passes the bricks of a block on to a sink of the whole volume, or of that block's one frame.
class Shifted final : public Sink {
public:
    Shifted(Sink& sink, const Index& offset, bool one_frame)
        : sink_(sink), offset_(offset), one_frame_(one_frame) {}

    void begin(const VolumeInfo& /*info*/) override {}
    Layout layout() const override { return sink_.layout(); }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        sink_.write(one_frame_ ? 0 : frame, {region.start + offset_, region.extent}, voxels);
    }
    Loan<VoxelSpan> lend_for_writing(std::int64_t frame, const Region& region) override {
        return sink_.lend_for_writing(one_frame_ ? 0 : frame, {region.start + offset_, region.extent});
    }

private:
    Sink& sink_;
    Index offset_;
    bool one_frame_;
};

/// Runs a reduction's kernels, and keeps their partial values from it.
class Diverted : public Reduction {
public:
    explicit Diverted(const Reduction& inner) : sum(inner), inner_(inner) {}

    double cost(const Target& target) const override { return inner_.cost(target); }
    Region needs(std::size_t input, const Region& output) const override {
        return inner_.needs(input, output);
    }
    Extent grain() const override { return inner_.grain(); }
    bool samples() const override { return inner_.samples(); }
    bool interpolates() const override { return inner_.interpolates(); }
    double texture_gain() const override { return inner_.texture_gain(); }
    bool needs_textures() const override { return inner_.needs_textures(); }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return inner_.scratch(target, extent);
    }
    std::size_t host_memory() const override { return inner_.host_memory(); }
    std::vector<std::byte> table() const override { return inner_.table(); }
    std::size_t table_bytes() const override { return inner_.table_bytes(); }
    void on_flags(std::uint32_t flags, Messages& messages) const override {
        inner_.on_flags(flags, messages);
    }
    void rehearse(const Launch& launch) const override { inner_.rehearse(launch); }
    Partial run(const Launch& launch) const override { return inner_.run(launch); }
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        sum.add(time, channel, partial);
    }

    Sum sum;

private:
    const Reduction& inner_;
};

/// The same for one that must keep its cells, however small.
class DivertedCells final : public Diverted, public TakesAnyCell {
public:
    using Diverted::Diverted;
};

void run_block(Pass pass, const Block& block, RunOptions options) {
    const VolumeInfo& info = pass.result_info();
    if (block.region.empty() || !pass.region.contains(block.region) || block.time >= info.times ||
        block.channel >= info.channels) {
        throw ArgumentError("the block does not lie within its volume");
    }
    options.region = pass.region = block.region;
    pass.only_frame = block.channel * info.times + block.time;
    pass.stores.reset();

    Monitor monitor(options);
    const std::filesystem::path scratch = system::scratch_folder(options.scratch);
    const Resources resources = resources_for(options, !pass.is_copy(), monitor);
    std::optional<PlannedPasses> planned = plan_with_spills(pass, resources, {0, scratch});
    if (!planned) refuse_pass(pass, resources, least_memory_with_spills(pass, resources));
    Schedule schedule{.tasks = {}, .memory = resources.memory};
    schedule.tasks.push_back({0, std::move(*planned)});
    GraphRun(std::move(schedule), resources, scratch).run_passes(monitor);
}

Volume volume_for(const VolumeInfo& info, const Region& region) {
    return recycling::volume({region.extent, info.type});
}

/// Readies the host stage for the lines through a block, and gives their place in its result.
Region narrow(const BlockPass& pass, const Block& block, std::vector<std::byte>& state) {
    Region lines = block.region;
    if (pass.axis < 3) {
        lines.start[pass.axis] = 0;
        lines.extent[pass.axis] = 1;
    }
    dynamic_cast<FoldsLines&>(*pass.host).narrow_to(lines, state);
    return lines;
}

template <class Visit>
void for_each_partial(std::span<const std::uint64_t> words, Visit visit) {
    while (!words.empty()) {
        if (words.size() < 3 || words[2] > words.size() - 3)
            throw Error("a block's partial values are cut short");
        const auto own = words.subspan(3, words[2]);
        visit(static_cast<std::int64_t>(words[0]), static_cast<std::int64_t>(words[1]),
              Reduction::Partial(own.begin(), own.end()));
        words = words.subspan(3 + own.size());
    }
}

}  // namespace

Volume map(const BlockPass& pass, const Block& block, const RunOptions& options) {
    VolumeSink sink(volume_for(pass.info, block.region));
    Pass own = pass.pass;
    own.write_to(std::make_shared<Shifted>(sink, Index{}, true));
    run_block(std::move(own), {block.time, block.channel, pass.voxels_in(block.region)}, options);
    return sink.volume();
}

Partials reduce(const BlockPass& pass, const Block& block, const RunOptions& options) {
    const Reduction& inner = *pass.pass.reduction;
    const std::shared_ptr<Diverted> diverted =
        has_grain(inner) ? std::make_shared<DivertedCells>(inner) : std::make_shared<Diverted>(inner);
    Pass own = pass.pass;
    own.reduction = diverted;
    run_block(std::move(own), {block.time, block.channel, pass.voxels_in(block.region)}, options);
    return diverted->sum.partials();
}

void fold(const BlockPass& pass, const Block& block, std::vector<std::byte>& state,
          const RunOptions& options) {
    narrow(pass, block, state);
    Pass own = pass.pass;
    own.write_to(std::make_shared<Shifted>(*pass.pass.sink, block.region.start, false));
    run_block(std::move(own), {block.time, block.channel, pass.voxels_in(block.region)}, options);
}

Volume outcome(const BlockPass& pass, const VolumeInfo& result, const Block& block,
               std::vector<std::byte>& state) {
    const Region lines = narrow(pass, block, state);
    Volume volume = volume_for(result, lines);
    pass.host->give(0, lines, volume.mutable_frame(0));
    return volume;
}

void merge(Reduction& reduction, std::span<const std::uint64_t> partials) {
    for_each_partial(partials, std::bind_front(&Reduction::merge, &reduction));
}

Partials condensed(const Reduction& reduction, std::span<const std::uint64_t> partials) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Reduction::Partial>> frames;
    for_each_partial(partials,
                     [&](std::int64_t time, std::int64_t channel, const Reduction::Partial& partial) {
                         frames[{time, channel}].push_back(partial);
                     });
    Sum sum(reduction);
    for (auto& [frame, own] : frames) {
        if (const auto* shared = dynamic_cast<const HasShares*>(&reduction)) shared->condense(own);
        for (const Reduction::Partial& partial : own) sum.add(frame.first, frame.second, partial);
    }
    return sum.partials();
}

void Sum::add(std::int64_t time, std::int64_t channel, const Reduction::Partial& partial) {
    if (adder_ != nullptr) {
        const auto [place, is_new] =
            places_.try_emplace(adder_->sum_for(time, channel), partials_.size() + 3);
        if (!is_new) {
            if (partials_[place->second - 1] != partial.size())
                throw Error("the input changed between two passes");
            return adder_->add(&partials_[place->second], partial);
        }
    }
    partials_.insert(partials_.end(),
                     {static_cast<std::uint64_t>(time), static_cast<std::uint64_t>(channel), partial.size()});
    partials_.insert(partials_.end(), partial.begin(), partial.end());
}

void Sum::add(std::span<const std::uint64_t> partials) {
    for_each_partial(partials, [this](std::int64_t time, std::int64_t channel,
                                      const Reduction::Partial& partial) { add(time, channel, partial); });
}

}  // namespace volfilter::blocks
