#include "io/common/selection.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/history.hpp"
#include "io/common/marking_names.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/common/reuse.hpp"
#include "platform/readers.hpp"

namespace volfilter::io {
namespace {

/// The place that an option picks among `count`, or the first.
std::int64_t pick(std::optional<std::int64_t> picked, std::int64_t count, std::string_view option,
                  std::string_view noun, const std::string& name) {
    if (picked && (*picked < 0 || *picked >= count)) {
        throw ArgumentError(fmt::format("{} {} is out of range: {} has {} {}{}, counted from 0", option,
                                        *picked, name, count, noun, count == 1 ? "" : "s"));
    }
    return picked.value_or(0);
}

/// The folder of a series or a store counts, by whichever of its parts it was named.
Readers readers_of_input(const std::string& path, const std::vector<std::string>& files) {
    std::set<std::filesystem::path> parts(files.begin(), files.end());
    if (parts.size() > 1) {
        for (const std::string& file : files) parts.insert(std::filesystem::absolute(file).parent_path());
    }
    if (path != "-") parts.insert(path);
    Readers readers;
    for (const std::filesystem::path& part : parts) readers = intersection(readers, readers_of(part));
    return readers;
}

class Selection final : public Source {
public:
    Selection(std::shared_ptr<Source> whole, const std::string& path, std::string_view format,
              const ReadOptions& options)
        : whole_(std::move(whole)), info_(whole_->info()) {
        const std::string name = path == "-" ? "standard input" : path;
        validate_header(info_, name);
        info_.readers = readers_of_input(path, files());
        info_.metadata.try_emplace("info.format", format);
        if (!info_.meaning.gradients.empty()) info_.metadata.erase(lost_gradients_key);
        if (info_.metadata.contains(lost_gradients_key)) {
            warn(options.on_warning,
                 "the gradients of {} are left out: another program has changed its axes, and it cannot be "
                 "known whether the anatomy has turned with them",
                 name);
        }
        first_time_ = pick(options.time, info_.times, "--time", "time point", name);
        std::vector<std::string>& names = info_.meaning.channel_names;
        if (std::ssize(names) != info_.channels || std::ranges::all_of(names, &std::string::empty))
            names.clear();
        first_channel_ = pick(options.channel, info_.channels, "--channel", "channel", name);
        const bool is_unmarked = info_.content == Content::intensity && !info_.meaning.content_is_stated;
        if (is_unmarked && names_labels(path) && is_whole(info_.scaling)) info_.content = Content::labels;
        if (options.time) info_ = info_.of_time(first_time_);
        if (options.channel) info_ = info_.of_channel(first_channel_);
        if (options.content) info_ = info_.treated_as(*options.content);
        if (options.spacing) History::of(info_).regridded_by(Geometry{}.affine).store(info_);
        if (options.spacing && info_.geometry.spacing_known)
            info_.metadata["info.own spacing"] = to_string(Length(info_.geometry.spacing(), Unit::mm));
        if (options.spacing) info_.geometry = info_.geometry.with_spacing(options.spacing->in_millimetres());
    }

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override { return whole_->layout(); }
    std::vector<std::string> files() const override { return whole_->files(); }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        whole_->read(frame_in_whole(frame), region, into);
        if (frame + 1 < info_.frames() || region.end() != info_.extent) return;
        if (auto* checksummed = dynamic_cast<Checksummed*>(whole_.get())) checksummed->verify_rest();
    }

    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override {
        return whole_->lend(frame_in_whole(frame), region);
    }

private:
    std::int64_t frame_in_whole(std::int64_t frame) const {
        return (first_channel_ + frame / info_.times) * whole_->info().times + first_time_ +
               frame % info_.times;
    }

    std::shared_ptr<Source> whole_;
    VolumeInfo info_;
    std::int64_t first_time_ = 0;
    std::int64_t first_channel_ = 0;
};

}  // namespace

void validate_header(const VolumeInfo& info, const std::string& name) {
    try {
        info.validate();
    } catch (const ArgumentError& error) {
        refuse("{} has a bad header: {}", name, error.what());
    }
}

std::shared_ptr<Source> apply_selection(std::shared_ptr<Source> source, const std::string& path,
                                        std::string_view format, const ReadOptions& options) {
    return std::make_shared<Selection>(std::move(source), path, format, options);
}

}  // namespace volfilter::io
