#include "files.hpp"
#include "volfilter/filters.hpp"

namespace volfilter::python {
namespace {

[[noreturn]] void refuse_file(const std::string& action) {
    throw FileError("cannot " + action +
                    ": this volfilter was built for arrays alone; install it without VOLFILTER_IO=OFF");
}

}  // namespace

bool has_formats() {
    return false;
}

Catalogue all_steps(const ReadOptions& /*options*/) {
    Catalogue steps = filter_catalogue();
    steps.open = [](const std::string& path) { return open_file(path, {}); };
    return steps;
}

RawLayout raw_layout(const std::string& /*text*/) {
    refuse_file("read a raw file");
}

std::string meaning_key_of(const VolumeInfo& /*info*/) {
    return {};
}

void take_meaning_key(VolumeInfo& /*info*/, const std::string& /*key*/) {}

std::pair<std::string, std::vector<std::string>> nifti_header(const VolumeInfo& /*info*/) {
    refuse_file("make a NIfTI header");
}

std::vector<std::string> take_nrrd_keys(VolumeInfo& /*info*/, const NrrdKeys& /*keys*/,
                                        const std::string& /*frame*/) {
    return {};
}

NrrdKeys nrrd_keys(const Volume& /*volume*/) {
    return {};
}

std::shared_ptr<Source> open_file(const std::string& path, const ReadOptions& /*options*/) {
    refuse_file("read " + path);
}

std::vector<SeriesSummary> series_of_file(const std::string& path) {
    refuse_file("read " + path);
}

std::shared_ptr<Sink> create_file(const std::string& path, const WriteOptions& /*options*/) {
    refuse_file("write " + path);
}

void bind_zarr(nb::module_& /*module*/) {}

}  // namespace volfilter::python
