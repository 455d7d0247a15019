#include <filesystem>

#include "io/common/chunked/folder.hpp"
#include "io/itk/itk.hpp"

namespace volfilter::io {
namespace with_itk {
namespace {

template <Codec Which>
std::shared_ptr<Source> open_as(const std::string& path, const ReadOptions& options) {
    return open_with_module(Which, path, options);
}

template <Codec Which>
std::shared_ptr<Sink> create_as(const std::string& path, const WriteOptions& options) {
    return create_with_module(Which, path, options);
}

template <Codec Which>
bool holds_pictures(const std::string& path) {
    if (is_folder(path)) return !files_with(path, format_of(Which).extensions).empty();
    const std::string start = io::first_bytes(path, 10);
    if (Which == Codec::jpeg) return start.starts_with("\xFF\xD8\xFF");
    if (Which == Codec::bmp) return start.starts_with("BM") && start.ends_with(std::string(4, '\0'));
    return start.starts_with("\xFF\x4F\xFF\x51") || start.find("jP  \r\n") == 4;
}

bool is_hdf5(const std::string& path) {
    return io::first_bytes(path, 8) == "\x89HDF\r\n\x1A\n";
}

bool is_bruker(const std::string& path) {
    std::error_code ignored;
    const std::filesystem::path given(path);
    return is_folder(given) ? exists(given / "2dseq", ignored) : given.filename() == "2dseq";
}

/// In the order of `Codec`.
const std::vector<Format>& all_formats() {
    using enum Codec;
    static const std::vector<Format> all{
        {"Bio-Rad", {".pic"}, nullptr, open_biorad, create_as<biorad>},
        {"BMP", {".bmp"}, holds_pictures<bmp>, open_as<bmp>, create_as<bmp>},
        {"Bruker", {}, is_bruker, open_as<bruker>},
        {"GIPL", {".gipl", ".gipl.gz"}, nullptr, open_as<gipl>, create_as<gipl>},
        {"HDF5", {".h5", ".hdf5", ".hdf", ".hd5", ".he5"}, is_hdf5, open_as<hdf5>, create_as<hdf5>},
        {"JPEG", {".jpg", ".jpeg"}, holds_pictures<jpeg>, open_as<jpeg>, create_as<jpeg>},
        {"JPEG 2000", {".jp2", ".j2k"}, holds_pictures<jpeg2000>, open_as<jpeg2000>, create_as<jpeg2000>},
        {"LSM", {".lsm"}, nullptr, open_lsm, create_as<lsm>},
        {"MINC", {".mnc", ".mnc2", ".mnc.gz"}, nullptr, open_as<minc>, create_as<minc>},
        {"Stimulate", {".spr"}, nullptr, open_as<stimulate>},
    };
    return all;
}

}  // namespace

const Format& format_of(Codec codec) {
    return all_formats()[static_cast<std::size_t>(codec)];
}

}  // namespace with_itk

std::vector<Format> itk_formats() {
    return with_itk::all_formats();
}

}  // namespace volfilter::io
