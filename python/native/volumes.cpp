#include "volumes.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "core/history.hpp"
#include "files.hpp"
#include "filters/transforms/mapping.hpp"

namespace volfilter::python {
namespace {

using namespace nb::literals;
using GradientTable = std::vector<std::pair<double, std::array<double, 3>>>;

GradientTable gradients_of(const VolumeInfo& info) {
    GradientTable table;
    for (const auto& [b_value, direction] : info.meaning.gradients)
        table.push_back({b_value, {direction.x, direction.y, direction.z}});
    return table;
}

void set_gradients(VolumeInfo& info, const GradientTable& table) {
    info.meaning.gradients.clear();
    for (const auto& [b_value, direction] : table)
        info.meaning.gradients.push_back({b_value, {direction[0], direction[1], direction[2]}});
}

void bind_meaning(nb::class_<VolumeInfo>& info) {
    const auto bind = [&]<class T>(const char* name, T Meaning::*part) {
        info.def_prop_rw(
            name, [part](const VolumeInfo& self) { return self.meaning.*part; },
            [part](VolumeInfo& self, T value) { self.meaning.*part = std::move(value); });
    };
    bind("unit", &Meaning::unit);
    bind("label_names", &Meaning::label_names);
    bind("label_colours", &Meaning::label_colours);
    bind("channel_names", &Meaning::channel_names);
    bind("channel_colours", &Meaning::channel_colours);
    bind("frame_of_reference", &Meaning::frame_of_reference);
    bind("frame_times", &Meaning::frame_times);
    bind("content_is_stated", &Meaning::content_is_stated);
    info.def_prop_rw("gradients", &gradients_of, &set_gradients);
}

/// The caller has put voxels of their own under a file's metadata, and may have done anything to them.
void note_other_voxels(VolumeInfo& info, bool on_other_grid) {
    History history = History::of(info);
    if (on_other_grid) history = history.regridded_by(std::nullopt);
    history.values_changed = history.quantity_changed = history.frames_changed = true;
    history.moved |= on_other_grid;
    history.store(info);
}

bool has_only_new_values(const VolumeInfo& info) {
    const History history = History::of(info);
    return !history.quantity_changed && !history.frames_changed && !history.regridded && !history.moved;
}

/// Only those that a registration has found come this way. Their parts are for pickling.
void bind_transforms(nb::module_& module) {
    using Matrix = Transform::Matrix;
    using Field = std::optional<Volume>;
    const auto parts = [](const Matrix& self) {
        const transforms::Found& found = self.mapping().found.value();
        const auto field = [](const Volume& vectors) { return vectors.empty() ? Field() : vectors; };
        return std::tuple(found.from, found.to, found.linear, field(found.forwards.vectors),
                          field(found.backwards.vectors));
    };
    const auto of_parts = [](const VolumeInfo& from, const VolumeInfo& to, const Affine& linear,
                             const Field& forwards, const Field& backwards) {
        // A copy belongs to the library, which may then let go of it on any thread.
        const auto own = [](const Field& field) { return field ? field->clone() : Volume(); };
        return transforms::matrix_of({from, to, linear, {own(forwards)}, {own(backwards)}});
    };
    nb::class_<Matrix>(module, "Transform")
        .def_static("of_parts", of_parts, "source"_a, "target"_a, "linear"_a, "forwards"_a.none(),
                    "backwards"_a.none())
        .def("parts", parts)
        .def("inverted", &Matrix::inverted);
}

}  // namespace

void bind_volumes(nb::module_& module) {
    nb::class_<VolumeInfo> info(module, "Info");
    info.def(nb::init())
        .def_prop_rw(
            "shape",
            [](const VolumeInfo& self) {
                return nb::make_tuple(self.channels, self.times, self.extent.z, self.extent.y, self.extent.x);
            },
            [](VolumeInfo& self, const std::array<std::int64_t, 5>& shape) {
                self.channels = shape[0];
                self.times = shape[1];
                self.extent = {shape[4], shape[3], shape[2]};
            })
        .def_prop_rw(
            "dtype", [](const VolumeInfo& self) { return std::string(to_string(self.type)); },
            [](VolumeInfo& self, const std::string& name) { self.type = parse_pixel_type(name); })
        .def_ro("times", &VolumeInfo::times)
        .def_ro("channels", &VolumeInfo::channels)
        .def_rw("time_step", &VolumeInfo::time_step)
        .def_rw("metadata", &VolumeInfo::metadata)
        .def_prop_rw(
            "readers",
            [](const VolumeInfo& self) {
                return std::tuple(self.readers.everyone, self.readers.group, self.readers.access_list);
            },
            [](VolumeInfo& self, const std::tuple<bool, std::optional<std::uint32_t>, std::string>& readers) {
                self.readers = {std::get<0>(readers), std::get<1>(readers), std::get<2>(readers)};
            })
        .def_prop_rw(
            "affine", [](const VolumeInfo& self) { return self.geometry.affine; },
            [](VolumeInfo& self, const Affine& affine) { self.geometry.affine = affine; })
        .def_prop_rw(
            "spacing_known", [](const VolumeInfo& self) { return self.geometry.spacing_known; },
            [](VolumeInfo& self, bool known) { self.geometry.spacing_known = known; })
        .def_prop_rw(
            "content", [](const VolumeInfo& self) { return std::string(to_string(self.content)); },
            [](VolumeInfo& self, const std::string& word) { self.content = parse_content(word); })
        .def("treated_as", [](const VolumeInfo& self,
                              const std::string& word) { return self.treated_as(parse_content(word)); })
        .def("note_other_voxels", &note_other_voxels)
        .def("has_only_new_values", &has_only_new_values)
        .def("has_new_quantity", [](const VolumeInfo& self) { return History::of(self).quantity_changed; })
        .def("apply_nrrd_keys", &take_nrrd_keys)
        .def("key", &meaning_key_of)
        .def("apply_key", &take_meaning_key)
        .def("nifti_header", &nifti_header);
    bind_meaning(info);
    nb::class_<Volume>(module, "Voxels")
        .def(nb::init())
        .def_static("over", &volume_over, "array"_a, "info"_a, "writable"_a)
        .def("array", &array_over)
        .def("nrrd_keys", &nrrd_keys)
        .def("info", [](const Volume& self) { return self.info(); });
    bind_transforms(module);
    module.def("millimetres", [](const std::string& text) {
        const Vec3<double> values = Length::parse(text).in_millimetres();
        return std::array{values.x, values.y, values.z};
    });
}

}  // namespace volfilter::python
