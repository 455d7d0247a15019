// The parts of the library's writer of OME-Zarr that a cluster's tasks need. Sizes and boxes go z, y, x.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "files.hpp"
#include "io/common/stripping.hpp"
#include "io/zarr/layout.hpp"
#include "io/zarr/pyramid.hpp"

namespace volfilter::python {
namespace {

using Sides = std::array<std::int64_t, 3>;
using Spans = std::array<std::pair<std::int64_t, std::int64_t>, 3>;

Extent extent_from(const Sides& sides) {
    return {sides[2], sides[1], sides[0]};
}

Region region_from(const Spans& spans) {
    const Index start{spans[2].first, spans[1].first, spans[0].first};
    return {start, Index{spans[2].second, spans[1].second, spans[0].second} - start};
}

Spans spans_from(const Region& region) {
    const Index end = region.end();
    return {{{region.start.z, end.z}, {region.start.y, end.y}, {region.start.x, end.x}}};
}

/// The first channel of a level that Python reads, by time point and box.
class FetchedLevel final : public Source {
public:
    FetchedLevel(VolumeInfo info, const Extent& chunk, nb::callable fetch)
        : info_(std::move(info)), chunk_(chunk), fetch_(std::move(fetch)) {}

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override { return {.access = Access::chunked, .chunk = chunk_}; }
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(nb::cast<Volume>(fetch_(frame, spans_from(region))).frame(0), into);
    }

private:
    VolumeInfo info_;
    Extent chunk_;
    nb::callable fetch_;
};

/// With its warnings. For labels, `image` is the folder of their image.
std::pair<io::ZarrLayout, std::vector<std::string>> layout_for(VolumeInfo info, const std::string& name,
                                                               std::optional<int> version,
                                                               bool strip_metadata,
                                                               const std::optional<std::string>& image) {
    std::vector<std::string> warnings;
    const WriteOptions options{.on_warning = [&](const std::string& message) { warnings.push_back(message); },
                               .pyramid = !image,
                               .zarr_version = version};
    if (strip_metadata) info = io::without_metadata(std::move(info));
    io::ZarrLayout layout =
        image ? io::ZarrLayout(info, options, name, io::ZarrLayout::of_existing(*image, options))
              : io::ZarrLayout(info, options, name);
    return {std::move(layout), std::move(warnings)};
}

void bind_layout(nb::module_& module) {
    using io::ZarrLayout;
    nb::class_<ZarrLayout>(module, "ZarrLayout")
        .def_prop_ro("version", &ZarrLayout::zarr_version)
        .def_prop_ro("needs_ranges",
                     [](const ZarrLayout& self) { return io::has_omero_channels(self.info()); })
        .def_prop_ro("levels",
                     [](const ZarrLayout& self) {
                         std::vector<Sides> levels;
                         for (const Extent& level : self.levels())
                             levels.push_back({level.z, level.y, level.x});
                         return levels;
                     })
        .def("chunk_prefix", &ZarrLayout::chunk_prefix)
        .def("array_documents",
             [](const ZarrLayout& self, std::size_t level, const Sides& chunk) {
                 return self.array_documents(level, extent_from(chunk));
             })
        .def("group_documents",
             [](const ZarrLayout& self, const std::vector<std::pair<double, double>>& ranges) {
                 std::vector<io::ValueRange> own;
                 own.reserve(ranges.size());
                 for (const auto& [lowest, highest] : ranges) own.push_back({lowest, highest});
                 return self.group_documents(own);
             })
        .def("needs_picking", [](const ZarrLayout& self, const Sides& chunk, nb::callable fetch) {
            FetchedLevel finest(self.info(), extent_from(chunk), std::move(fetch));
            return io::needs_picking(self.info(), finest);
        });
    module.def("zarr_layout", &layout_for);
    module.def("zarr_labels_documents", [](const std::string& image, const std::string& name, int version) {
        return io::LabelsPath{image, name}.group_documents(version);
    });
}

void bind_chunks(nb::module_& module) {
    module.def("zarr_chunk", [](const Volume& voxels, const Spans& part, const Sides& chunk) {
        io::ChunkEncoder encoder;
        const std::span<const std::byte> bytes = [&] {
            const Unlocked unlocked;
            return encoder.encode(voxels.frame(0).part(region_from(part)), extent_from(chunk));
        }();
        return nb::bytes(bytes.data(), bytes.size());
    });
    module.def("zarr_range", [](const Volume& voxels) {
        const io::ValueRange range = io::ValueRange::of(voxels.frame(0));
        return std::pair(range.lowest, range.highest);
    });
    module.def("zarr_needs", [](const Sides& finer, const Sides& coarser, bool picks, const Spans& box) {
        return spans_from(
            io::Shrinking{extent_from(finer), extent_from(coarser), picks}.needs(region_from(box)));
    });
    module.def(
        "zarr_shrink",
        [](const Sides& finer, const Sides& coarser, bool picks, const Spans& box, const Volume& needed) {
            Volume result(region_from(box).extent, needed.type());
            io::Shrinking{extent_from(finer), extent_from(coarser), picks}.apply(
                needed.frame(0), region_from(box), result.mutable_frame(0));
            return result;
        },
        nb::call_guard<Unlocked>());
}

}  // namespace

void bind_zarr(nb::module_& module) {
    bind_layout(module);
    bind_chunks(module);
    module.def("zarr_array", [](const std::string& path, const ReadOptions& options) {
        const io::ZarrImage image = io::read_zarr_metadata(path, options);
        return std::pair(image.array.folder.string(), image.axes);
    });
}

}  // namespace volfilter::python
