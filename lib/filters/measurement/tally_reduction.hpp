#pragma once

#include <string>
#include <vector>

#include "filters/measurement/selection.hpp"
#include "filters/measurement/tally.hpp"
#include "frameworks/wide/host_rows.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/reduction.hpp"

namespace volfilter {

/// Runs a reduction kernel whose work-groups each fill a tally, and gives the total of each group of voxels.
class TallyReduction final : public Reduction, public AddsPartials, public TakesWideVoxels {
public:
    struct Program {
        std::string file;
        std::string options;
        TallyShape shape;
        /// If set, it stands for the kernel.
        frameworks::wide::RowFolder on_host{};
    };

    TallyReduction(Selection selection, Program program)
        : selection_(std::move(selection)), program_(std::move(program)) {}

    Tally total_of(std::int64_t group) const { return {&totals_[group * words()], words()}; }

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    double cost(const Target& /*target*/) const override { return 24; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return program_.on_host
                   ? 0
                   : sizeof(std::uint32_t) * words() * frameworks::reduction_groups(target, extent);
    }
    std::size_t host_memory() const override {
        return sizeof(std::uint64_t) * words() * selection_.groups() +
               (program_.on_host ? frameworks::wide::memory_to_fold(words()) : 0);
    }

    void rehearse(const Launch& launch) const override {
        if (!program_.on_host)
            frameworks::reduction_kernel<int>(launch, frameworks::embedded(program_.file, program_.options),
                                              selection_.mask != nullptr);
    }
    Partial run(const Launch& launch) const override {
        if (program_.on_host)
            return frameworks::wide::fold_rows(launch, words(), program_.on_host,
                                               std::bind_front(&TallyReduction::add, this));
        const std::vector<std::uint32_t> tallies = frameworks::run_reduction(
            launch, frameworks::embedded(program_.file, program_.options), 0,
            words() * frameworks::reduction_groups(launch.target, launch.region.extent),
            selection_.mask != nullptr);
        Partial total(words());
        Partial one(words());
        for (std::size_t first = 0; first < tallies.size(); first += words()) {
            std::copy_n(&tallies[first], words(), one.begin());
            program_.shape.add(total, one);
        }
        return total;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        totals_.resize(words() * selection_.groups());
        program_.shape.add({&totals_[selection_.group_of(time, channel) * words()], words()}, partial);
    }

    std::int64_t sum_for(std::int64_t time, std::int64_t channel) const override {
        return selection_.group_of(time, channel);
    }
    void add(std::uint64_t* sum, const Partial& partial) const override {
        program_.shape.add({sum, words()}, partial);
    }

private:
    std::size_t words() const { return program_.shape.words; }

    Selection selection_;
    Program program_;
    Partial totals_;
};

}  // namespace volfilter
