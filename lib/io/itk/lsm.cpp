// Zeiss' LSM is TIFF with a record of its own. ITK takes the time points for slices and the metres for
// millimetres, so the pages are read as any TIFF's and then arranged by that record.

#include <algorithm>
#include <cmath>

#include "io/common/chunked/calibration.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/messages.hpp"
#include "io/itk/itk.hpp"
#include "io/tiff/tiff.hpp"
#include "platform/file.hpp"

namespace volfilter::io::with_itk {
namespace {

/// The beginning of the tag CZ_LSMINFO, if the first page has it.
std::optional<flat::Record> zeiss_record(const File& file) {
    const auto record = [&](std::uint64_t offset, std::size_t bytes) {
        flat::Record part{std::string(bytes, '\0')};
        file.read_at(offset, std::as_writable_bytes(std::span(part.bytes)));
        return part;
    };
    const flat::Record start = record(0, 8);
    if (!start.bytes.starts_with("II*")) return std::nullopt;
    const std::uint64_t page = start.get<std::uint32_t>(4);
    const flat::Record tags = record(page + 2, std::size_t{12} * record(page, 2).get<std::uint16_t>(0));
    for (std::size_t at = 0; at < tags.bytes.size(); at += 12) {
        if (tags.get<std::uint16_t>(at) == 34412) return record(tags.get<std::uint32_t>(at + 8), 128);
    }
    return std::nullopt;
}

/// Slices run faster than time points.
class LsmSource final : public Source {
public:
    LsmSource(std::shared_ptr<Source> pages, VolumeInfo info)
        : pages_(std::move(pages)), info_(std::move(info)) {}

    const VolumeInfo& info() const override { return info_; }
    std::vector<std::string> files() const override { return pages_->files(); }

    Layout layout() const override {
        Layout layout = pages_->layout();
        layout.lending = Lending::none;
        return layout;
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        Region pages = region;
        pages.start.z += frame % info_.times * info_.extent.z;
        pages_->read(frame / info_.times, pages, into);
    }

private:
    std::shared_ptr<Source> pages_;
    VolumeInfo info_;
};

}  // namespace

std::shared_ptr<Source> open_lsm(const std::string& path, const ReadOptions& options) {
    std::shared_ptr<Source> pages = open_tiff(path, options);
    const std::optional<flat::Record> zeiss = zeiss_record(File::open(path));
    if (!zeiss) return pages;
    VolumeInfo info = pages->info();
    const std::int64_t slices = std::max(zeiss->get<std::int32_t>(16), 1);
    const std::int64_t times = std::max(zeiss->get<std::int32_t>(24), 1);
    if (info.times != 1 || info.extent.z != slices * times) {
        refuse(
            "{} has {} pictures for {} slices and {} time points; it is cut short, or holds several "
            "positions",
            path, info.extent.z * info.times, slices, times);
    }
    info.extent.z = slices;
    info.times = times;
    const auto interval = zeiss->get<double>(112);
    if (times > 1 && interval > 0 && std::isfinite(interval)) info.time_step = interval;

    // ITK writes millimetres, and leaves the type of the values and all that follows the spacing at zero.
    const bool is_from_itk =
        zeiss->get<std::uint32_t>(28) == 0 && zeiss->bytes.find_first_not_of('\0', 64) == std::string::npos;
    Vec3<double> spacing;
    for (int axis = 0; axis < 3; ++axis)
        spacing[axis] = zeiss->get<double>(40 + 8 * axis) * (is_from_itk ? 1 : 1e3);
    info.geometry = {};
    calibrate(info, spacing, {}, path, options);
    info.metadata[unoriented_tiff];
    info.metadata["info.format"] = "LSM";
    // A microscope's channels are dyes, though it calls them red, green and blue.
    if (!is_from_itk) info.content = Content::intensity;
    return std::make_shared<LsmSource>(std::move(pages), std::move(info));
}

}  // namespace volfilter::io::with_itk
