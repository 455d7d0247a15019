#include "job.hpp"

#include <algorithm>

#include "files.hpp"
#include "filters/transforms/found.hpp"
#include "filters/transforms/output.hpp"
#include "preparing/words.hpp"
#include "run/background.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/outline.hpp"

namespace volfilter::python {
namespace {

struct TruthValues {
    static void declare(Declaration<TruthValues>& step) {
        step.name = "out";
        step.wide = WideInput::zero_or_not;
        step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    }
    Node lower(Graph& graph,
               const Node& input) const {  // NOLINT(readability-convert-member-functions-to-static)
        const VolumeInfo& info = input->info;
        if (info.content != Content::mask) {
            throw ArgumentError("bools hold only a mask, and the result is " +
                                std::string(to_string(info.content)) + " in " +
                                std::string(to_string(info.type)));
        }
        return frameworks::voxelwise(graph, frameworks::Expression(input) != 0.0, input, PixelType::uint8,
                                     Content::mask);
    }
};

}  // namespace

Job::Job() : mailbox_(std::make_shared<Mailbox>()) {
    read_options_.on_warning = collector(&News::warnings);
}

MessageHandler Job::collector(std::vector<std::string> News::*list) const {
    return [mailbox = mailbox_, list](const std::string& message) {
        const std::lock_guard lock(mailbox->mutex);
        (mailbox->news.*list).push_back(message);
    };
}

void Job::set_read_options(ReadOptions options) {
    options.on_warning = read_options_.on_warning;
    options.scratch = read_options_.scratch;
    read_options_ = std::move(options);
}

const VolumeInfo& Job::open_input(const std::string& path, ReadOptions options) {
    set_read_options(std::move(options));
    thread_local std::pair<std::string, std::shared_ptr<Source>> last;
    const bool is_shared = !input_token_.empty();
    source_ =
        is_shared && last.first == input_token_ ? last.second : open_file(folder_ / path, read_options_);
    if (is_shared) last = {input_token_, source_};
    return source_->info();
}

void Job::name_volume(const std::string& word, Volume volume) {
    named_[word] = as_source(std::move(volume));
}

void Job::name_file(const std::string& word, const std::string& path, ReadOptions options) {
    options.on_warning = read_options_.on_warning;
    options.scratch = read_options_.scratch;
    named_[word] = open_file(folder_ / path, options);
}

void Job::name_transform(const std::string& name, const Transform::Matrix& transform) {
    steps_.emplace_back(transforms::Naming{name, transform});
}

void Job::save_transform(const Transform::Matrix& transform, const std::string& path) {
    transforms::Saving saving{{}, transform};
    ValueText<TransformFile>::read(saving.file, path, catalogue());
    set_input(Volume(VolumeInfo{}));
    steps_.emplace_back(std::move(saving));
}

Catalogue Job::catalogue() const {
    Catalogue steps = all_steps(read_options_);
    steps.compress = write_options_.compress;
    steps.strip_metadata = write_options_.strip_metadata;
    steps.pyramid = write_options_.pyramid;
    steps.zarr_version = write_options_.zarr_version;
    steps.dicom_reference = write_options_.dicom_reference;
    steps.open = [named = named_, skips = skips_files_, folder = folder_,
                  open = std::move(steps.open)](const std::string& word) {
        if (skips) return as_source(Volume(VolumeInfo{}));
        const auto found = named.find(word);
        return found == named.end() ? open(folder / word) : found->second;
    };
    steps.locate = [folder = folder_](const std::string& word) { return (folder / word).string(); };
    return steps;
}

void Job::add_step(const std::string& name, const std::vector<std::pair<std::string, std::string>>& values) {
    const Catalogue steps = catalogue();
    const StepInfo& info = steps.find(name);
    const std::shared_ptr<void> filter = info.make();
    for (const auto& [key, word] : values) {
        const auto parameter = std::ranges::find(info.parameters, key, &Parameter::name);
        if (parameter == info.parameters.end())
            throw ArgumentError("there is no such parameter", {name, key});
        info.set(filter.get(), *parameter, word, steps);
    }
    steps_.emplace_back(info, filter);
    named_.clear();
}

void Job::add_words(const std::vector<std::string>& words) {
    const Pipeline parsed = Pipeline::parse(words, catalogue());
    steps_.insert(steps_.end(), parsed.steps().begin(), parsed.steps().end());
}

std::vector<std::string> Job::step_names() const {
    std::vector<std::string> names;
    for (const Step& step : steps_) {
        if (!step.info().measures) names.push_back(step.info().name);
    }
    return names;
}

VolumeInfo Job::outline(const VolumeInfo& input) const {
    return Outline(Pipeline(steps_), input).result();
}

void Job::add_truth_values() {
    steps_.emplace_back(TruthValues{});
}

void Job::set_output(Volume volume) {
    sink_ = std::make_shared<VolumeSink>(std::move(volume));
}

void Job::create_output(const std::string& path) {
    WriteOptions options = write_options_;
    options.on_warning = collector(&News::warnings);
    options.scratch = read_options_.scratch;
    sink_ = create_file(path, options);
}

RunOptions Job::listening(RunOptions options, bool logs) const {
    options.on_warning = collector(&News::warnings);
    if (logs) options.on_log = collector(&News::log);
    options.on_progress = [mailbox = mailbox_](const Progress& progress) {
        const std::lock_guard lock(mailbox->mutex);
        mailbox->news.progress = progress;
    };
    options.on_report = [mailbox = mailbox_](const Report& report) {
        const std::lock_guard lock(mailbox->mutex);
        mailbox->news.reports.push_back(report);
    };
    return options;
}

void Job::start(RunOptions options, bool logs) {
    attend(Pipeline(steps_).run_async(source_, sink_, listening(std::move(options), logs)));
}

void Job::start_preparing(const std::vector<std::string>& words, const std::vector<std::string>& type_names,
                          RunOptions options) {
    std::vector<PixelType> types(type_names.size());
    std::ranges::transform(type_names, types.begin(), parse_pixel_type);
    const auto work = [own = steps_, words, types, steps = catalogue()](const RunOptions& with) {
        own.empty() ? preparing::prepare_words(words, steps, types, with)
                    : prepare(Pipeline(own), types, with);
    };
    attend(in_background<void>(listening(std::move(options), false), work));
}

void Job::attend(Future<void> future) {
    future_ = std::move(future);
    future_->completion()->on_finish([mailbox = mailbox_](const std::exception_ptr& /*failure*/) {
        std::unique_lock lock(mailbox->mutex);
        mailbox->has_ended = true;
        lock.unlock();
        mailbox->ended.notify_all();
    });
}

/// `Future::wait_for` polls, which would take a core from a small run.
bool Job::wait(double seconds) const {
    if (!future_) return true;
    std::unique_lock lock(mailbox_->mutex);
    mailbox_->ended.wait_for(lock, std::chrono::duration<double>(seconds),
                             [&] { return mailbox_->has_ended; });
    return future_->ready();
}

News Job::take_news() {
    const std::lock_guard lock(mailbox_->mutex);
    return std::exchange(mailbox_->news, {});
}

Volume Job::result() const {
    future_.value().get();
    const auto* in_memory = dynamic_cast<const VolumeSink*>(sink_.get());
    return in_memory != nullptr ? in_memory->volume() : Volume();
}

}  // namespace volfilter::python
