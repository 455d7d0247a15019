#include "io/common/losses.hpp"

#include "io/common/messages.hpp"

namespace volfilter::io {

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
}

}  // namespace volfilter::io
