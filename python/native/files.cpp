#include "files.hpp"

#include "io/common/meaning_key.hpp"
#include "io/flat_formats.hpp"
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
