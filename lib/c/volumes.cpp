#include <algorithm>
#include <array>

#include "c/handles.hpp"
#include "core/history.hpp"

namespace volfilter::c {
namespace {

VolumeInfo info_from(volfilter_type type, const int64_t* sizes, size_t axes) {
    if (axes < 1 || axes > 5) throw ArgumentError(fmt::format("a volume has 1 to 5 axes, not {}", axes));
    std::array<std::int64_t, 5> all{1, 1, 1, 1, 1};
    std::copy_n(given(sizes, "sizes"), axes, all.begin());
    return {
        .extent = {all[0], all[1], all[2]}, .type = pixel_type(type), .times = all[3], .channels = all[4]};
}

/// The contents move in the world, and keep their indices.
VolumeInfo placed_anew(VolumeInfo info, const Geometry& geometry) {
    if (info.geometry.spacing_known && !same_grid(info.geometry, geometry, info.extent)) {
        info.meaning.gradients.clear();
        info.meaning.frame_of_reference.clear();
        History history = History::of(info).regridded_by(Geometry{}.affine);
        history.moved = true;
        history.store(info);
    }
    info.geometry = geometry;
    return info;
}

template <class Data>
volfilter_status viewed(Data* data, volfilter_type type, const int64_t* sizes, size_t axes,
                        volfilter_callback release, void* context, volfilter_volume** volume) {
    return guarded([&] {
        const Owner owner = releasing(release, context);
        *given(volume, "volume") = nullptr;
        *volume =
            new volfilter_volume{Volume::view(given(data, "data"), info_from(type, sizes, axes), owner)};
    });
}

}  // namespace
}  // namespace volfilter::c

using namespace volfilter;

volfilter_status volfilter_volume_new(volfilter_type type, const int64_t* sizes, size_t axes,
                                      volfilter_volume** volume) {
    return c::made(volume, "volume", [&] { return Volume(c::info_from(type, sizes, axes)); });
}

volfilter_status volfilter_volume_view(void* data, volfilter_type type, const int64_t* sizes, size_t axes,
                                       volfilter_callback release, void* context, volfilter_volume** volume) {
    return c::viewed(data, type, sizes, axes, release, context, volume);
}

volfilter_status volfilter_volume_view_const(const void* data, volfilter_type type, const int64_t* sizes,
                                             size_t axes, volfilter_callback release, void* context,
                                             volfilter_volume** volume) {
    return c::viewed(data, type, sizes, axes, release, context, volume);
}

void volfilter_volume_free(volfilter_volume* volume) {
    delete volume;
}

volfilter_type volfilter_volume_type(const volfilter_volume* volume) {
    return volume != nullptr ? static_cast<volfilter_type>(volume->volume.type()) : -1;
}

int64_t volfilter_volume_size(const volfilter_volume* volume, size_t axis) {
    if (volume == nullptr || axis > 4) return 0;
    const VolumeInfo& info = volume->volume.info();
    return std::array{info.extent.x, info.extent.y, info.extent.z, info.times, info.channels}[axis];
}

size_t volfilter_volume_bytes(const volfilter_volume* volume) {
    return volume != nullptr ? volume->volume.info().bytes() : 0;
}

const void* volfilter_volume_data(const volfilter_volume* volume) {
    return volume != nullptr ? volume->volume.frame(0).data : nullptr;
}

void* volfilter_volume_mutable_data(volfilter_volume* volume) {
    return volume != nullptr && !volume->volume.is_read_only() ? volume->volume.mutable_frame(0).data
                                                               : nullptr;
}

int volfilter_volume_has_spacing(const volfilter_volume* volume) {
    return volume != nullptr && volume->volume.geometry().spacing_known;
}

volfilter_status volfilter_volume_get_spacing(const volfilter_volume* volume, double spacing[3]) {
    return c::guarded([&] {
        const Vec3<double> own = c::given(volume, "volume")->volume.geometry().spacing();
        for (int axis = 0; axis < 3; ++axis) c::given(spacing, "spacing")[axis] = own[axis];
    });
}

volfilter_status volfilter_volume_set_spacing(volfilter_volume* volume, const double spacing[3]) {
    return c::guarded([&] {
        Volume& own = c::given(volume, "volume")->volume;
        c::given(spacing, "spacing");
        own = own.with_geometry(own.geometry().with_spacing({spacing[0], spacing[1], spacing[2]}));
    });
}

volfilter_status volfilter_volume_get_affine(const volfilter_volume* volume, double affine[12]) {
    return c::guarded([&] {
        double* next = c::given(affine, "affine");
        for (const auto& row : c::given(volume, "volume")->volume.geometry().affine)
            next = std::copy(row.begin(), row.end(), next);
    });
}

volfilter_status volfilter_volume_set_affine(volfilter_volume* volume, const double affine[12]) {
    return c::guarded([&] {
        Volume& own = c::given(volume, "volume")->volume;
        Affine rows;
        for (int row = 0; row < 3; ++row)
            std::copy_n(c::given(affine, "affine") + 4 * row, 4, rows[row].begin());
        const Geometry geometry = Geometry::from_affine(rows);
        const Vec3<double> spacing = geometry.spacing();
        if (std::min({spacing.x, spacing.y, spacing.z}) == 0)
            throw ArgumentError("one of the affine's first three columns is zero; give its rows in order");
        own = own.with_info(c::placed_anew(own.info(), geometry));
    });
}

volfilter_status volfilter_read(const char* path, const volfilter_options* options,
                                volfilter_volume** volume) {
    return c::made(volume, "volume",
                   [&] { return volfilter::read(c::given(path, "path"), c::or_defaults(options).read); });
}

volfilter_status volfilter_write(const volfilter_volume* volume, const char* path,
                                 const volfilter_options* options) {
    return c::guarded([&] {
        const volfilter_options& given = c::or_defaults(options);
        volfilter::write(c::given(volume, "volume")->volume, c::given(path, "path"), given.write,
                         {.may_replace_input = given.run.may_replace_input});
    });
}
