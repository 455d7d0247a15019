#include "io/common/stripping.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/forwarding_sink.hpp"
#include "io/nifti/nifti.hpp"

namespace volfilter::io {
namespace {

bool is_one_of(std::string_view word, std::string_view choices) {
    return std::ranges::count(text::split(choices, '|'), word) > 0;
}

/// "3 RGB-color": a count, and a kind from NRRD's specification.
bool is_channel_kind(std::string_view value) {
    const std::vector<std::string_view> words = text::words(value);
    return words.size() == 2 &&
           is_one_of(
               text::lower(words[1]),
               "point|vector|covariant-vector|normal|complex|2-vector|3-color|rgb-color|hsv-color|xyz-color|"
               "4-color|rgba-color|3-vector|3-gradient|3-normal|4-vector|quaternion|2d-symmetric-matrix|"
               "2d-masked-symmetric-matrix|2d-matrix|2d-masked-matrix|3d-symmetric-matrix|"
               "3d-masked-symmetric-matrix|3d-matrix|3d-masked-matrix");
}

/// Whatever is not named here goes, so that a key that a reader gains later cannot leak.
std::optional<std::string> kept_of(std::string_view key, const std::string& value) {
    if (key.starts_with("grid.")) key.remove_prefix(key.find('.') + 1);
    if (key == flat::nifti::header_key) return flat::nifti::bare_header(value);
    const bool is_kept =
        // Writers parse these, and write only numbers from them.
        key.starts_with("history.") || is_one_of(key, "nrrd.measurement frame|nrrd.affine") ||
        // Writers take these as switches, and copy nothing from them.
        is_one_of(key, "|nrrd.space|mrc.placed by|dicom.PhotometricInterpretation") ||
        ((key == PartialScale::key || key == zarr_time_scale) &&
         value.find_first_not_of("0123456789.e+-,") == std::string::npos) ||
        (key == "dicom.Modality" && is_one_of(value, "CT|MR|PT|NM|US")) ||
        (key == "nrrd.channel kind" && is_channel_kind(value));
    return is_kept ? std::optional(value) : std::nullopt;
}

class StrippingSink final : public ForwardingSink {
public:
    using ForwardingSink::ForwardingSink;

    void begin(const VolumeInfo& info) override { ForwardingSink::begin(without_metadata(info)); }
};

}  // namespace

VolumeInfo without_metadata(VolumeInfo info) {
    for (const auto& [key, value] : std::exchange(info.metadata, {})) {
        if (std::optional<std::string> kept = kept_of(key, value)) info.metadata[key] = std::move(*kept);
    }
    // Names are free text, and a frame of reference leads back to the study.
    Meaning& meaning = info.meaning;
    meaning = {.unit = meaning.unit,
               .gradients = meaning.gradients,
               .content_is_stated = meaning.content_is_stated,
               .frame_times = meaning.frame_times};
    return info;
}

std::shared_ptr<Sink> without_metadata(std::shared_ptr<Sink> sink) {
    return std::make_shared<StrippingSink>(std::move(sink));
}

}  // namespace volfilter::io
