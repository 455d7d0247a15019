#include "io/common/chunked/folder.hpp"
#include "io/dicom/carried.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/meaning.hpp"
#include "io/dicom/reading/order.hpp"

namespace volfilter::io {
namespace dicom {

void describe(const Series& series, VolumeInfo& info) {
    const SeriesSummary& summary = series.summary;
    info.metadata["info.format"] = "DICOM";
    std::string& label = info.metadata["info.series"];
    for (const std::string& part : {summary.modality, summary.description, summary.kind})
        label += (label.empty() || part.empty() ? "" : " ") + part;
    if (summary.number) info.metadata["info.series number"] = std::to_string(*summary.number);
    constexpr std::array encodings{"raw", "RLE", "JPEG", "JPEG-LS", "JPEG 2000"};  // by Compression
    const PixelFile& file = *series.slices.front().frame.file;
    info.metadata["info.encoding"] =
        file.deflated_from > 0 ? "deflated" : encodings.at(static_cast<std::size_t>(file.format.compression));
    carry(series.attributes, info);
    read_meaning(series.attributes, info);
}

std::vector<std::string> files_of(const Series& series, const std::string& path) {
    std::vector<std::string> files;
    if (!is_folder(path)) files.push_back(path);
    for (const Slice& slice : series.slices) {
        const bool is_first = slice.frame.number == 0 && slice.left == 0 && slice.top == 0;
        if (is_first && slice.frame.path() != path) files.push_back(slice.frame.path());
    }
    if (files.empty()) files.push_back(series.slices.front().frame.path());
    return files;
}

}  // namespace dicom

std::shared_ptr<Source> open_dicom(const std::string& path, const ReadOptions& options) {
    dicom::Series series = dicom::find_series(path, options);
    dicom::drop_copies(series.slices, path, options);
    const auto open = dicom::is_segmentation(series.attributes) ? dicom::open_segmentation
                      : dicom::is_tiled(series.attributes)      ? dicom::open_slide
                                                                : dicom::open_stack;
    return open(std::move(series), path, options);
}

}  // namespace volfilter::io
