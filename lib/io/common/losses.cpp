#include "io/common/losses.hpp"

#include <algorithm>

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/directed_channels.hpp"
#include "io/common/messages.hpp"
#include "io/nrrd/segments.hpp"

namespace volfilter::io {
namespace {

void warn_of_merged_segments(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    const std::optional<std::int64_t> value = flat::nrrd::value_of_several_segments(info);
    if (!value) return;
    warn(options.on_warning,
         "{} has one name and colour for each value, so the segments of value {} in several layers are all "
         "called '{}'; write .seg.nrrd, or one layer at a time with --time",
         path, *value, printable(info.meaning.label_names.at(*value)));
}

}  // namespace

bool unknown_metadata_holds(const VolumeInfo& info) {
    const History history = History::of(info);
    return !history.regridded && !history.frames_changed && !history.quantity_changed;
}

bool key_holds(std::string_view name, bool unknown_holds) {
    static const std::vector<std::string_view> free_text =
        text::words("comment comments description name note notes remark remarks title");
    return unknown_holds || std::ranges::count(free_text, text::lower(name)) > 0;
}

void warn_of_cut_key(std::string_view written, std::string_view whole, const std::string& path,
                     const WriteOptions& options) {
    if (written == whole) return;
    warn(options.on_warning,
         "{} has no room for all of the volume's names, colours, gradients and frame of reference; NIfTI and "
         "NRRD have",
         path);
}

void warn_of_lost_metadata(const VolumeInfo& info, std::string_view own, const std::string& path,
                           const WriteOptions& options) {
    struct Kind {
        std::string_view prefix;
        std::string_view noun;
    };
    for (const auto& [prefix, noun] : {Kind{"nifti.extensions", "NIfTI extensions"},
                                       Kind{"nrrd.key.", "NRRD keys"}, Kind{"meta.key.", "MetaImage keys"}}) {
        const auto next = info.metadata.lower_bound(std::string(prefix));
        if (!prefix.starts_with(own) && next != info.metadata.end() && next->first.starts_with(prefix)) {
            warn(options.on_warning, "{} cannot hold the input's {}; they are left out", path, noun);
        }
    }
    warn_of_unturned_channels(info, own == "nrrd.", path, options);
    if (own != "nrrd.") warn_of_merged_segments(info, path, options);
}

}  // namespace volfilter::io
