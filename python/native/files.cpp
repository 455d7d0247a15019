#include "files.hpp"

#include "io/common/meaning_key.hpp"
#include "io/flat_formats.hpp"
#include "io/nrrd/diffusion.hpp"
#include "io/nrrd/nrrd_meaning.hpp"
#include "io/nrrd/segments.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::python {

bool has_formats() {
    return true;
}

Catalogue all_steps(const ReadOptions& options) {
    return catalogue(options);
}

RawLayout raw_layout(const std::string& text) {
    return RawLayout::parse(text);
}

std::string meaning_key_of(const VolumeInfo& info) {
    return io::meaning_key(info);
}

void take_meaning_key(VolumeInfo& info, const std::string& key) {
    io::apply_meaning_key(key, info);
}

std::pair<std::string, std::vector<std::string>> nifti_header(const VolumeInfo& info) {
    std::vector<std::string> warnings;
    std::string header = io::flat::nifti_header_for(
        info, "a NIfTI image",
        {.on_warning = [&](const std::string& message) { warnings.push_back(message); }});
    return {std::move(header), std::move(warnings)};
}

std::vector<std::string> take_nrrd_keys(VolumeInfo& info, const NrrdKeys& keys, const std::string& frame) {
    namespace nrrd = io::flat::nrrd;
    for (const auto& [name, value] : keys) info.metadata[std::string(nrrd::key_prefix) + name] = value;
    io::flat::Fields fields("the image");
    if (!frame.empty()) fields.add("measurement frame", frame);
    std::vector<std::string> warnings;
    ReadOptions options;
    options.on_warning = [&](const std::string& message) { warnings.push_back(message); };
    nrrd::read_meaning(fields, options, info);
    return warnings;
}

NrrdKeys nrrd_keys(const Volume& volume) {
    namespace nrrd = io::flat::nrrd;
    VolumeInfo rest = volume.info();
    NrrdKeys keys;
    if (rest.channels == 1 && nrrd::is_written_as_segmentation(rest, "")) {
        nrrd::SegmentSurvey survey("the image");
        for (std::int64_t layer = 0; layer < rest.times; ++layer)
            survey.add(layer, {{}, rest.extent}, volume.frame(layer));
        keys = survey.keys(rest);
    }
    if (std::ssize(rest.meaning.gradients) == rest.times &&
        nrrd::write_gradients(rest.meaning.gradients, flip_lps(Geometry{}.affine), keys))
        rest.meaning.gradients.clear();
    if (std::string own = io::meaning_key(rest); !own.empty())
        keys[std::string(io::meaning_key_name)] = std::move(own);
    return keys;
}

std::shared_ptr<Source> open_file(const std::string& path, const ReadOptions& options) {
    return open(path, options);
}

std::vector<SeriesSummary> series_of_file(const std::string& path) {
    return list_series(path);
}

std::shared_ptr<Sink> create_file(const std::string& path, const WriteOptions& options) {
    return create(path, options);
}

}  // namespace volfilter::python
