// libFuzzer's entry into each parser. VOLFILTER_FUZZ names one, and seeds.py writes its first inputs.
// Any input must give a result or a volfilter::Error.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "core/text.hpp"
#include "support/temporary_folder.hpp"
#include "volfilter/outline.hpp"
#include "volfilter/point.hpp"
#include "volfilter/volfilter.hpp"

namespace vf = volfilter;
namespace {

vf::VolumeInfo small_info() {
    vf::VolumeInfo info{{6, 5, 4}, vf::PixelType::int16};
    info.geometry.spacing_known = true;
    return info;
}

std::string file_with(const std::string& name, std::string_view content) {
    static const test::TemporaryFolder folder;
    const std::filesystem::path path = folder.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::remove(path);
    if (!content.empty()) std::ofstream(path, std::ios::binary) << content;
    return path;
}

/// Words name no real file: every volume is the small one.
vf::Catalogue closed_catalogue() {
    vf::Catalogue steps = vf::filter_catalogue();
    steps.open = [](const std::string& /*word*/) { return vf::as_source(vf::Volume(small_info())); };
    steps.locate = [](const std::string& /*word*/) { return file_with("missing", ""); };
    return steps;
}

void lower(const std::vector<std::string>& words, const vf::Catalogue& steps = closed_catalogue()) {
    const vf::Outline outline(vf::Pipeline::parse(words, steps), small_info());
    outline.needs({{}, {1, 1, 1}});
}

void read_first_voxels(const std::string& path) {
    const std::shared_ptr<vf::Source> source = vf::open(path);
    if (source->info().bytes() <= 1 << 20 && source->layout().working_memory <= 64 << 20) vf::read(source);
}

template <class Read>
void tolerating_errors(Read read) {
    try {
        read();
    } catch (const vf::Error&) {  // a clear refusal is a right answer
    }
}

void lengths(std::string_view text) {
    tolerating_errors([&] { vf::text::parse_bytes(text); });
    tolerating_errors([&] { vf::RawLayout::parse(text); });
    tolerating_errors([&] { vf::Point::parse(text).in_voxels(small_info().geometry); });
    const std::string written = to_string(vf::Length::parse(text));
    std::string again;
    tolerating_errors([&] { again = to_string(vf::Length::parse(written)); });
    if (again != written) std::abort();
}

void steps(std::string_view text) {
    const std::vector<std::string_view> words = vf::text::words(text);
    lower({words.begin(), words.end()});
}

void expressions(std::string_view text) {
    lower({"calc", std::string(text), "--with", "b=other", "--with", "k=2.5"});
}

/// The first line is the file's name, of a few.
void headers(std::string_view text) {
    constexpr std::array<std::string_view, 11> names{"a.nii", "a.nii.gz",  "a.nrrd", "a.mha",
                                                     "a.mgh", "a.mrc",     "a.vtk",  "a.dcm",
                                                     "a.tif", "a.ome.tif", "a.png"};
    const std::string_view name = text.substr(0, text.find('\n'));
    // What is checked before the ITK module is started, which this build lacks.
    constexpr std::array<std::string_view, 8> for_itk{"a.gipl", "a.mnc", "a.spr", "a.pic",
                                                      "a.lsm",  "a.jpg", "a.bmp", "a.jp2"};
    if (name.size() < text.size() && std::ranges::count(names, name) + std::ranges::count(for_itk, name) > 0)
        read_first_voxels(file_with(std::string(name), text.substr(name.size() + 1)));
}

/// The files beside an Analyze pair: .bval, .bvec and .mat, with a form feed between them.
void companions(std::string_view text) {
    static const std::string header = [] {
        std::string path = file_with("pair.hdr", "");
        vf::VolumeInfo info = small_info();
        info.times = 2;
        vf::write(vf::Volume(info), path);
        std::fstream(path).seekp(344).write("\0\0\0", 4);  // without NIfTI's magic
        return path;
    }();
    for (const char* name : {"pair.bval", "pair.bvec"}) {
        const std::string_view part = text.substr(0, text.find('\f'));
        file_with(name, part);
        text.remove_prefix(std::min(part.size() + 1, text.size()));
    }
    file_with("pair.mat", text);
    vf::open(header);
}

/// The documents of a store, with a form feed after each. An empty one is left out.
void zarr(std::string_view text) {
    const std::array names{"zarr.json", ".zgroup", ".zattrs", "0/zarr.json", "0/.zarray"};
    std::vector<std::string_view> documents = vf::text::split(text, '\f');
    documents.resize(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) file_with(std::string("a.zarr/") + names[i], documents[i]);
    read_first_voxels(std::filesystem::path(file_with("a.zarr/none", "")).parent_path());
}

void transforms(std::string_view text) {
    vf::Catalogue steps = closed_catalogue();
    steps.locate = [&](const std::string& word) { return file_with(word, text); };
    tolerating_errors([&] { lower({"transform", "a.txt", "--convention", "fsl"}, steps); });
    tolerating_errors([&] { lower({"transform", "inverse:a", "--then", "a"}, steps); });
    lower({"transform", "a.mat"}, steps);
}

void names(std::string_view text) {
    for (const auto& [label, name] : vf::LabelNames::from_file(file_with("names", text)).by_label) {
        if (name.empty() || vf::text::as_utf8(name) != name) std::abort();
    }
}

void transfers(std::string_view text) {
    vf::Catalogue steps = closed_catalogue();
    steps.locate = [&](const std::string& word) { return file_with(word, text); };
    lower({"render", "--transfer", "a.txt"}, steps);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target =
        std::map<std::string, void (*)(std::string_view)>{
            {"lengths", lengths},       {"steps", steps}, {"expressions", expressions},
            {"headers", headers},       {"zarr", zarr},   {"companions", companions},
            {"transforms", transforms}, {"names", names}, {"transfers", transfers}}
            .at(std::getenv("VOLFILTER_FUZZ"));
    tolerating_errors([&] { target({reinterpret_cast<const char*>(data), size}); });
    return 0;
}
