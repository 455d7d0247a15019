#include "io/common/marking_names.hpp"

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/forwarding_sink.hpp"

namespace volfilter::io {
namespace {

class IntensityStatingSink final : public ForwardingSink {
public:
    using ForwardingSink::ForwardingSink;

    void begin(const VolumeInfo& info) override {
        VolumeInfo stated = info;
        stated.meaning.content_is_stated |= History::of(info).quantity_changed || !info.meaning.unit.empty();
        ForwardingSink::begin(stated);
    }
};

}  // namespace

bool names_labels(const std::string& path) {
    std::string name = text::lower(path);
    while (name.ends_with('/')) name.pop_back();
    name.erase(0, name.rfind('/') + 1);
    for (const std::string_view mark : {"_dseg.", "_dseg_", "_dseg-"}) {
        if (name.find(mark) != std::string::npos) return true;
    }
    return names_segmentation(name);
}

bool names_segmentation(const std::string& path) {
    const std::string name = text::lower(path);
    return name.ends_with(".seg.nrrd") || name.ends_with(".seg.nhdr");
}

std::shared_ptr<Sink> with_intensity_stated(std::shared_ptr<Sink> sink) {
    return std::make_shared<IntensityStatingSink>(std::move(sink));
}

}  // namespace volfilter::io
