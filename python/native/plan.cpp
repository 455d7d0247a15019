#include "plan.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "platform/readers.hpp"
#include "platform/workshop.hpp"
#include "run/safe_outputs.hpp"

namespace volfilter::python {
namespace {

nb::tuple box_of(const Block& block) {
    const Index start = block.region.start;
    const Index end = block.region.end();
    return nb::make_tuple(std::pair(block.channel, block.channel + 1), std::pair(block.time, block.time + 1),
                          std::pair(start.z, end.z), std::pair(start.y, end.y), std::pair(start.x, end.x));
}

/// It is read only while a plan is made, which is on the caller's thread and under the GIL.
class Fetched final : public Source {
public:
    Fetched(VolumeInfo info, nb::object fetch)
        : info_(std::move(info)), fetch_(fetch), owner_(owner_of(std::move(fetch))) {}

    const VolumeInfo& info() const override { return info_; }
    /// Each call is costly, so it is asked for much at once.
    Layout layout() const override { return {.access = Access::chunked, .chunk = {64, 64, 64}}; }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const Volume part =
            nb::cast<Volume>(fetch_(box_of({frame % info_.times, frame / info_.times, region})));
        if (part.extent() != region.extent || part.type() != info_.type)
            throw ArgumentError("a chunk does not have the size or the type that its array claims");
        copy_voxels(part.frame(0), into);
    }

private:
    VolumeInfo info_;
    nb::handle fetch_;
    Owner owner_;
};

}  // namespace

void Plan::let_sample(const Job& job, std::size_t volume, nb::object fetch) {
    HeldSource& held = *job.held_.at(volume);
    held.samples = std::make_shared<Fetched>(held.info(), std::move(fetch));
}

Plan::Plan(const Job& job, const std::array<std::int64_t, 3>& block, bool keeps_result, bool examines)
    : pipeline_(job.steps_),
      options_(job.listening({}, false)),
      plan_(pipeline_, job.source_, job.held_, {block[2], block[1], block[0]}, keeps_result, examines,
            monitor_, job.read_options_.scratch) {}

Reduction& Plan::reduction(std::size_t number) const {
    if (!pass(number).pass.reduction) throw ArgumentError("that pass is no reduction");
    return *pass(number).pass.reduction;
}

const WholeStep& Plan::whole(std::size_t number) const {
    if (!pass(number).whole) throw ArgumentError("that pass is cut in space");
    return *pass(number).whole;
}

void Plan::set_options(RunOptions options) {
    options.on_warning = options_.on_warning;
    options.on_report = options_.on_report;
    options_ = std::move(options);
}

std::vector<std::string> Plan::files_read() const {
    return files_read_by(plan_.work());
}

void Plan::restrict_folder(const std::string& path) const {
    Workshop::clear_dead(std::filesystem::path(path).parent_path());
    restrict_to(readers_of(plan_.work()), path);
}

void Plan::begin_outputs(command::Console& console, const std::vector<std::string>& stores, bool force) {
    require_safe_outputs(plan_.work(), force, stores);
    options_.on_report =
        std::bind_front(&command::ReportPrinter::print, &printer_.emplace(console, pipeline_, stdout));
    for (const std::shared_ptr<Sink>& file : plan_.work().attached)
        file->begin({.readers = readers_of(plan_.work())});
}

void Plan::commit_outputs() {
    for (const std::shared_ptr<Sink>& file : plan_.work().attached) file->commit();
}

namespace {

Block block_of(const Box& box) {
    const Index start{box[4].first, box[3].first, box[2].first};
    const Index end{box[4].second, box[3].second, box[2].second};
    return {box[1].first, box[0].first, {start, end - start}};
}

nb::list listed(const std::vector<BlockPlan::Need>& needs) {
    nb::list list;
    for (const auto& [number, block] : needs) list.append(nb::make_tuple(number, box_of(block)));
    return list;
}

template <class T = std::uint64_t>
std::vector<T> unpacked(const nb::bytes& bytes) {
    std::vector<T> values(bytes.size() / sizeof(T));
    std::copy_n(bytes.c_str(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
    return values;
}

template <class T>
nb::bytes packed(const std::vector<T>& values) {
    return nb::bytes(values.data(), values.size() * sizeof(T));
}

template <class Work>
auto without_gil(Work work) {
    const Unlocked unlocked;
    return work();
}

void bind_passes(nb::module_& module) {
    nb::class_<BlockPass>(module, "Pass")
        .def_prop_ro(
            "kind",
            [](const BlockPass& self) {
                return std::array{"map", "reduce", "fold", "whole"}.at(static_cast<std::size_t>(self.kind));
            })
        .def_prop_ro("info", [](const BlockPass& self) { return self.info; })
        .def_prop_ro("block",
                     [](const BlockPass& self) {
                         return nb::make_tuple(self.whole ? self.whole->channels() : 1,
                                               self.whole ? self.whole->times() : 1, self.block.z,
                                               self.block.y, self.block.x);
                     })
        .def_prop_ro("axis", [](const BlockPass& self) { return 4 - self.axis; })
        .def_ro("after", &BlockPass::after)
        .def_ro("gives", &BlockPass::gives)
        .def_prop_ro("reports",
                     [](const BlockPass& self) {
                         return self.whole ? self.whole->has_table()
                                           : self.pass.reduction && !self.has_shares;
                     })
        .def_ro("is_kept", &BlockPass::is_kept)
        .def_ro("has_shares", &BlockPass::has_shares);
}

void bind_block_work(nb::class_<Plan>& plan) {
    plan.def("hold",
             [](Plan& self, std::size_t volume, const Box& box, const Volume& voxels) {
                 HeldSource& source = *self.blocks().volumes().at(volume);
                 const Block block = block_of(box);
                 source.hold(voxels, block.region.start, block.channel * source.info().times + block.time);
             })
        .def("map",
             [](Plan& self, std::size_t pass, const Box& box) {
                 return without_gil(
                     [&] { return blocks::map(self.pass(pass), block_of(box), self.options()); });
             })
        .def("reduce",
             [](Plan& self, std::size_t pass, const Box& box) {
                 return packed(without_gil(
                     [&] { return blocks::reduce(self.pass(pass), block_of(box), self.options()); }));
             })
        .def("fold",
             [](Plan& self, std::size_t pass, const Box& box, const nb::bytes& before) {
                 std::vector<std::byte> state = unpacked<std::byte>(before);
                 without_gil([&] { blocks::fold(self.pass(pass), block_of(box), state, self.options()); });
                 return packed(state);
             })
        .def("run_whole",
             [](Plan& self, std::size_t pass, const Box& box) {
                 const Block first = block_of(box);
                 const WholeStep& step = self.whole(pass);
                 const auto [voxels, rows] =
                     without_gil([&] { return step.run(first.time, first.channel, self.options()); });
                 return std::pair(voxels.empty() ? std::nullopt : std::optional(voxels), packed(rows));
             })
        .def("outcome", [](Plan& self, std::size_t pass, const Box& box, const nb::bytes& last) {
            std::vector<std::byte> state = unpacked<std::byte>(last);
            return blocks::outcome(self.pass(pass),
                                   self.blocks().volumes().at(self.pass(pass).gives.value())->info(),
                                   block_of(box), state);
        });
}

void bind_reductions(nb::class_<Plan>& plan) {
    plan.def("sum",
             [](Plan& self, std::size_t pass, const std::vector<nb::bytes>& parts) {
                 blocks::Sum sum(self.reduction(pass));
                 for (const nb::bytes& part : parts) sum.add(unpacked(part));
                 return packed(blocks::condensed(self.reduction(pass), sum.partials()));
             })
        .def("merge",
             [](Plan& self, std::size_t pass, const nb::bytes& partials) {
                 const blocks::Partials words = unpacked(partials);
                 without_gil([&] {
                     self.pass(pass).whole ? self.whole(pass).add_rows(words)
                                           : blocks::merge(self.reduction(pass), words);
                 });
             })
        .def("finish",
             [](Plan& self, std::size_t pass) {
                 without_gil([&] { self.blocks().conclude(self.pass(pass)); });
             })
        .def("share_for",
             [](Plan& self, std::size_t pass, const Box& box) {
                 const Block block = block_of(box);
                 return packed(dynamic_cast<HasShares&>(self.reduction(pass))
                                   .share_for(block.time, block.channel, block.region));
             })
        .def("take_share", [](Plan& self, std::size_t pass, const Box& box, const nb::bytes& share) {
            const Block block = block_of(box);
            dynamic_cast<HasShares&>(self.reduction(pass))
                .take_share(block.time, block.channel, block.region, unpacked(share));
        });
}

}  // namespace

void bind_plans(nb::module_& module) {
    nb::class_<command::Console>(module, "Console")
        .def(nb::init<bool>())
        .def("warn", &command::Console::warn)
        .def("log", &command::Console::log)
        .def(
            "show",
            [](command::Console& self, double fraction, std::optional<double> remaining) {
                Progress progress{fraction};
                if (remaining) progress.remaining.emplace(*remaining);
                self.show(progress);
            },
            nb::arg(), nb::arg().none());
    bind_passes(module);
    nb::class_<Plan> plan(module, "Plan");
    plan.def(nb::init<const Job&, const std::array<std::int64_t, 3>&, bool, bool>())
        .def_static("let_sample", &Plan::let_sample)
        .def("passes", [](const Plan& self) { return self.blocks().passes(); })
        .def("volume",
             [](const Plan& self, std::size_t number) { return self.blocks().volumes().at(number)->info(); })
        .def("needs",
             [](const Plan& self, std::size_t pass, const Box& box) {
                 const BlockPlan::Needs needs = self.blocks().needs(self.pass(pass), block_of(box));
                 return nb::make_tuple(listed(needs.voxels), listed(needs.shares));
             })
        .def("set_options", &Plan::set_options)
        .def("files_read", &Plan::files_read)
        .def("restrict_folder", &Plan::restrict_folder)
        .def("writes_files", [](const Plan& self) { return !self.blocks().work().attached.empty(); })
        .def("begin_outputs", &Plan::begin_outputs, nb::keep_alive<1, 2>())
        .def("commit_outputs", &Plan::commit_outputs);
    bind_block_work(plan);
    bind_reductions(plan);
}

}  // namespace volfilter::python
