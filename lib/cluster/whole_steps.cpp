#include "cluster/whole_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "run/pipeline_run.hpp"

namespace volfilter {
namespace {

/// Notes what a step asks for while the plan lowers it.
struct Listener final : Broker {
    void note_name(const std::string& word) override { operands.try_emplace(word); }
    std::shared_ptr<Source> source_for(const std::string& word, std::shared_ptr<Source> source) override {
        operands[word] = source;
        return source;
    }
    void note_table(const Table& noted) override { table = noted; }

    /// A name has no source.
    std::map<std::string, std::shared_ptr<Source>> operands;
    std::optional<Table> table;
};

/// Gives a step the frames of one group, and takes its rows.
struct GroupBroker final : Broker {
    std::shared_ptr<Source> source_for(const std::string& word, std::shared_ptr<Source> source) override {
        const auto found = sources.find(word);
        return found == sources.end() ? source : found->second;
    }
    RowTaker row_taker() override { return take_row; }

    std::map<std::string, std::shared_ptr<Source>> sources;
    RowTaker take_row;
};

class SomeFrames final : public Source {
public:
    SomeFrames(std::shared_ptr<Source> all, VolumeInfo info, std::vector<std::int64_t> frames)
        : all_(std::move(all)), info_(std::move(info)), frames_(std::move(frames)) {}

    const VolumeInfo& info() const override { return info_; }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        all_->read(frames_.at(frame), region, into);
    }

private:
    std::shared_ptr<Source> all_;
    VolumeInfo info_;
    std::vector<std::int64_t> frames_;
};

bool needs_whole_frames(const Action& action) {
    if (action.gives.is_known()) return false;
    return action.loop || (action.host && dynamic_cast<const FoldsLines*>(action.host.get()) == nullptr);
}

/// Two doubles hold each 64-bit value, and mean the same on every kind of processor.
void append_row(std::vector<std::uint64_t>& words, const Broker::Row& row) {
    words.insert(words.end(), {row.numbers.size(), row.texts.size()});
    for (const long double number : row.numbers) {
        const auto rounded = static_cast<double>(number);
        const double rest = std::isfinite(rounded) ? static_cast<double>(number - rounded) : 0;
        words.insert(words.end(),
                     {std::bit_cast<std::uint64_t>(rounded), std::bit_cast<std::uint64_t>(rest)});
    }
    for (const auto& [column, text] : row.texts) {
        words.insert(words.end(), {column, text.size()});
        for (const char letter : text) words.push_back(static_cast<unsigned char>(letter));
    }
}

/// Takes it off the front.
Broker::Row next_row(std::span<const std::uint64_t>& words) {
    const auto next = [&] {
        if (words.empty()) throw Error("a task's rows are cut short");
        return std::exchange(words, words.subspan(1)).front();
    };
    Broker::Row row;
    row.numbers.resize(next());
    row.texts.resize(next());
    for (long double& number : row.numbers) {
        number = std::bit_cast<double>(next());
        if (const auto rest = std::bit_cast<double>(next()); rest != 0) number += rest;  // -0 stays
    }
    for (auto& [column, text] : row.texts) {
        column = next();
        text.resize(next());
        for (char& letter : text) letter = static_cast<char>(next());
    }
    return row;
}

}  // namespace

void refuse_to_distribute(const std::string& step, const char* why) {
    throw ArgumentError(fmt::format(
        "{} cannot be distributed, because it {}; run that step with volfilter on one machine", step, why));
}

std::optional<WholeStep> WholeStep::lower(Work& work, const Step& step, Node& node,
                                          const std::shared_ptr<Sink>& sink,
                                          const std::vector<WholeStep>& earlier) {
    const Node input = node;
    const std::map<std::string, Node> names = work.names;
    const auto known_actions = std::ssize(work.actions);
    const std::size_t known_files = work.attached.size();
    Graph graph(work);
    Listener listener;
    work.broker = &listener;
    node = step.lower(graph, input);
    work.broker = nullptr;

    const std::span<const Action> added(work.actions.begin() + known_actions, work.actions.end());
    if (std::ranges::none_of(added, needs_whole_frames)) return std::nullopt;
    const std::size_t table_files = listener.table && listener.table->has_file ? 1 : 0;
    if (work.attached.size() > known_files + table_files ||
        std::ranges::count(added, Action::Kind::write, &Action::kind) > 0) {
        refuse_to_distribute(step.info().name, "writes a file of its own");
    }
    if (!listener.table && step.info().measures)
        refuse_to_distribute(step.info().name, "needs its whole volume at once, and gives no table");
    work.actions.erase(work.actions.begin() + known_actions, work.actions.end());

    WholeStep whole;
    whole.parts_times_ = step.info().frames == FrameScope::apart && input->info.times > 1;
    whole.parts_channels_ = step.info().frames != FrameScope::together && input->info.channels > 1;
    whole.table_ = std::move(listener.table);
    whole.follow(earlier, input);
    const std::size_t place = whole.links_.size();
    whole.links_.push_back({step, input->info});
    const auto hand_over = [&](const std::string& word, const Node& volume) {
        const auto same = std::ranges::find(whole.inputs, volume, &Input::node);
        if (same == whole.inputs.end()) graph.write(volume, sink);
        whole.inputs.push_back(
            {place, word, volume, same == whole.inputs.end() ? work.actions.size() - 1 : same->action});
    };
    if (place == 0) hand_over("", input);
    for (const auto& [word, source] : listener.operands) {
        if (!source) {
            // Any other name is one that the step has given itself.
            if (const auto named = names.find(word.substr(1)); named != names.end())
                hand_over(word, named->second);
            continue;
        }
        // A task reads a file itself if it takes all of it.
        const bool is_parted = std::ssize(whole.frames_of(source->info(), 0, 0)) < source->info().frames();
        if (is_parted || dynamic_cast<const HeldSource*>(source.get()) != nullptr)
            hand_over(word, work.exact_input(source));
    }
    if (node == input) return whole;
    whole.result = work.input_as_it_is(std::make_shared<HeldSource>(node->info));
    if (const auto doubt = work.unmarked.find(node); doubt != work.unmarked.end())
        work.unmarked[whole.result] = doubt->second;
    node = whole.result;
    return whole;
}

void WholeStep::follow(const std::vector<WholeStep>& earlier, const Node& input) {
    const Node& voxels = input->is_view && !input->channel ? input->inputs.front() : input;
    const auto before = std::ranges::find(earlier, voxels, &WholeStep::result);
    if (before == earlier.end() || before->has_table() || before->parts_times_ != parts_times_ ||
        before->parts_channels_ != parts_channels_) {
        return;
    }
    links_ = before->links_;
    inputs = before->inputs;
}

VolumeInfo WholeStep::group_of(const VolumeInfo& volume, std::int64_t time, std::int64_t channel) const {
    const VolumeInfo& input = inputs.front().node->info;
    VolumeInfo group = volume;
    if (parts_times_ && volume.times == input.times) group = group.of_time(time);
    if (parts_channels_ && volume.channels == input.channels) group = group.of_channel(channel);
    return group;
}

std::vector<std::int64_t> WholeStep::frames_of(const VolumeInfo& volume, std::int64_t time,
                                               std::int64_t channel) const {
    const VolumeInfo group = group_of(volume, time, channel);
    const std::int64_t first = (group.channels < volume.channels ? channel : 0) * volume.times +
                               (group.times < volume.times ? time : 0);
    std::vector<std::int64_t> frames;
    for (std::int64_t frame = 0; frame < group.frames(); ++frame)
        frames.push_back(first + frame / group.times * volume.times + frame % group.times);
    return frames;
}

/// The table of one group lacks the columns that tell the groups apart.
Broker::Row WholeStep::in_whole_table(Broker::Row row, std::int64_t time, std::int64_t channel) const {
    const std::vector<std::string>& columns = table_.value().columns;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const bool is_channel = parts_channels_ && columns[i] == "channel";
        if (!is_channel && !(parts_times_ && columns[i] == "time")) continue;
        auto place = static_cast<std::ptrdiff_t>(i);
        for (auto& text : row.texts) text.first < i ? void(--place) : void(++text.first);
        row.numbers.insert(row.numbers.begin() + std::min(place, std::ssize(row.numbers)),
                           is_channel ? channel : time);
    }
    if (row.numbers.size() + row.texts.size() != columns.size())
        throw Error(links_.back().step.info().name + ": one frame gives other columns than all of them do");
    return row;
}

WholeStep::Outcome WholeStep::run(std::int64_t time, std::int64_t channel, RunOptions options) const {
    Outcome outcome;
    GroupBroker broker;
    broker.take_row = [&](Broker::Row row) {
        append_row(outcome.rows, in_whole_table(std::move(row), time, channel));
    };
    const auto sink = std::make_shared<VolumeSink>();
    options.on_report = {};
    PipelineRun(std::move(options), PipelineRun::Plans::drop).run([&](Work& work) {
        work.broker = &broker;
        work.may_examine_inputs = false;
        Graph graph(work);
        Node node;
        for (std::size_t place = 0; place < links_.size(); ++place) {
            broker.sources.clear();
            for (const auto& [step, word, whole, action, held] : inputs) {
                if (step != place) continue;
                const auto source = broker.sources[word] = std::make_shared<SomeFrames>(
                    held, group_of(whole->info, time, channel), frames_of(whole->info, time, channel));
                if (word.empty()) node = work.exact_input(source);
                if (word.starts_with('@')) graph.set_name(word.substr(1), work.exact_input(source));
            }
            if (place > 0) node = graph.described_as(node, group_of(links_[place].input, time, channel));
            node = links_[place].step.lower(graph, node);
        }
        if (result) graph.write(node, sink);
    });
    if (result) outcome.voxels = sink->volume();
    return outcome;
}

void WholeStep::add_rows(std::span<const std::uint64_t> rows) const {
    while (!rows.empty()) table_.value().add(next_row(rows));
}

}  // namespace volfilter
