#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stores/held_source.hpp"
#include "volfilter/filters/geometry.hpp"
#include "volfilter/io.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::python {

/// What a run has had to say since it was last asked.
struct News {
    std::vector<std::string> warnings;
    std::vector<std::string> log;
    std::vector<Report> reports;
    std::optional<Progress> progress;
};

/// One run: its input, steps and output are given in that order, and then it is started. It runs on the
/// library's threads, and leaves its news to be fetched, so that Python's code runs on the caller's alone.
class Job {
public:
    Job();

    /// For a job that only checks its steps: the files that they name are not opened.
    void skip_files() { skips_files_ = true; }
    void set_input(Volume volume) { source_ = as_source(std::move(volume)); }
    /// Files that steps name are then opened as the command opens them.
    void set_read_options(ReadOptions options);
    /// It sets those options too.
    const VolumeInfo& open_input(const std::string& path, ReadOptions options);
    /// For a task: `open_input` then gives what it gave the last job on this thread, if that had this token
    /// too.
    void share_input(std::string token) { input_token_ = std::move(token); }
    /// For a Plan: the voxels arrive block by block.
    void hold_input(VolumeInfo info) { source_ = hold(std::move(info)); }
    /// Where the relative paths lie that steps read.
    void set_folder(const std::string& folder) { folder_ = folder; }

    /// Lets `word` stand for a volume in later steps.
    void name_volume(const std::string& word, Volume volume);
    void name_file(const std::string& word, const std::string& path, ReadOptions options);
    void name_held(const std::string& word, VolumeInfo info) { named_[word] = hold(std::move(info)); }
    /// Lets @name stand for a transform in later steps.
    void name_transform(const std::string& name, const Transform::Matrix& transform);
    /// Makes that the whole of the job.
    void save_transform(const Transform::Matrix& transform, const std::string& path);
    /// `values` are pairs of a parameter's name and a word.
    void add_step(const std::string& name, const std::vector<std::pair<std::string, std::string>>& values);
    void add_words(const std::vector<std::string>& words);
    /// Of the steps so far, without those that pass a volume on and only measure it.
    std::vector<std::string> step_names() const;
    /// What those would make of such an input.
    VolumeInfo outline(const VolumeInfo& input) const;
    /// A last step, for an output of bools: it takes only a mask, and gives 0 and 1.
    void add_truth_values();

    /// An empty volume asks for a new one.
    void set_output(Volume volume);
    void create_output(const std::string& path);

    /// They hold for the files of steps too, so this comes before them.
    void set_write_options(bool compress, bool strip_metadata, bool pyramid, std::optional<int> zarr_version,
                           const std::string& dicom_reference) {
        write_options_ = {.compress = compress,
                          .strip_metadata = strip_metadata,
                          .pyramid = pyramid,
                          .zarr_version = zarr_version,
                          .dicom_reference = dicom_reference};
    }
    /// For all files that it opens or creates from now on.
    void set_scratch(std::string folder) { read_options_.scratch = std::move(folder); }
    void start(RunOptions options, bool logs);
    /// In place of a run: compiles ahead for its steps or, if it has none, for words as `volfilter prepare`
    /// takes them.
    void start_preparing(const std::vector<std::string>& words, const std::vector<std::string>& type_names,
                         RunOptions options);
    /// Whether the run has ended, or was never started.
    bool wait(double seconds) const;
    void cancel() const {
        if (future_) future_->cancel();
    }
    News take_news();
    /// Throws what went wrong. Gives an empty volume unless the output is in memory.
    Volume result() const;
    /// Lets go of every volume and file.
    void close() { *this = Job(); }

private:
    friend class Plan;

    struct Mailbox {
        std::mutex mutex;
        News news;
        bool has_ended = false;
        std::condition_variable ended;
    };

    MessageHandler collector(std::vector<std::string> News::*list) const;
    /// The options, with all that a run has to say going to the news.
    RunOptions listening(RunOptions options, bool logs) const;
    void attend(Future<void> future);
    Catalogue catalogue() const;
    std::shared_ptr<HeldSource> hold(VolumeInfo info) {
        return held_.emplace_back(std::make_shared<HeldSource>(std::move(info)));
    }

    std::shared_ptr<Mailbox> mailbox_;
    ReadOptions read_options_;
    std::filesystem::path folder_;
    std::string input_token_;
    std::vector<std::shared_ptr<HeldSource>> held_;
    bool skips_files_ = false;
    WriteOptions write_options_;
    std::map<std::string, std::shared_ptr<Source>> named_;
    std::vector<Step> steps_;
    std::shared_ptr<Source> source_;
    std::shared_ptr<Sink> sink_;
    std::optional<Future<void>> future_;
};

}  // namespace volfilter::python
