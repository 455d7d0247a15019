#include "files.hpp"

#include "io/common/stripping.hpp"
#include "io/zarr/metadata.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::python {

Catalogue all_steps(const ReadOptions& options) {
    return catalogue(options);
}

RawLayout raw_layout(const std::string& text) {
    return RawLayout::parse(text);
}

std::shared_ptr<Source> open_file(const std::string& path, const ReadOptions& options) {
    return open(path, options);
}

std::shared_ptr<Sink> create_file(const std::string& path, const WriteOptions& options) {
    return create(path, options);
}

std::map<std::string, std::string> zarr_documents(const VolumeInfo& info, const Extent& chunk,
                                                  bool strip_metadata) {
    return io::zarr_metadata(strip_metadata ? io::without_metadata(info) : info, chunk);
}

std::pair<std::string, std::string> zarr_array(const std::string& path, const ReadOptions& options) {
    const io::ZarrImage image = io::read_zarr_metadata(path, options);
    return {image.array.folder, image.axes};
}

}  // namespace volfilter::python
