#include "io/zarr/layout.hpp"

#include <algorithm>
#include <cmath>

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/losses.hpp"
#include "io/common/messages.hpp"
#include "io/zarr/pyramid.hpp"
#include "io/zarr/zarr.hpp"

namespace volfilter::io {
using nlohmann::json;
namespace {

/// A value for each axis that the store has.
template <class T>
json per_axis(const VolumeInfo& info, const T& time, const T& channel, const Vec3<T>& space) {
    json values = json::array();
    if (info.times > 1) values.push_back(time);
    if (info.channels > 1) values.push_back(channel);
    for (int axis = 2; axis >= 0; --axis) values.push_back(space[axis]);
    return values;
}

json axes_of(const VolumeInfo& info, const std::string& unit) {
    const auto axis = [](const char* name, const char* type, const std::string& its_unit) {
        json described{{"name", name}, {"type", type}};
        if (!its_unit.empty()) described["unit"] = its_unit;
        return described;
    };
    const Vec3<bool> has_unit = PartialScale::of(info).has_unit;
    json axes = json::array();
    if (info.times > 1) axes.push_back(axis("t", "time", info.time_step > 0 ? "second" : ""));
    if (info.channels > 1) axes.push_back(axis("c", "channel", ""));
    for (int i = 2; i >= 0; --i)
        axes.push_back(axis(std::array{"x", "y", "z"}[i], "space", has_unit[i] ? unit : ""));
    return axes;
}

/// Seconds, or else the scale that the input gave its time with no unit.
double time_scale_of(const VolumeInfo& info) {
    if (info.time_step > 0) return info.time_step;
    const auto given = info.metadata.find(zarr_time_scale);
    if (given == info.metadata.end() || History::of(info).frames_changed) return 1;
    return text::to_number(given->second).value_or(1);
}

json transformations_of(const VolumeInfo& info, const Extent& level, const std::string& unit) {
    const PartialScale finest = PartialScale::of(info);
    Vec3<double> scale;
    Vec3<double> offset;
    for (int axis = 0; axis < 3; ++axis) {
        // Without the noise in the last digit that a change of unit brings.
        const auto in_unit = [&](double length) {
            const double number = finest.has_unit[axis] ? length / millimetres_per(unit).value_or(1) : length;
            return text::to_number(fmt::format("{:.15g}", number)).value_or(0);
        };
        const double step =
            finest.step[axis] * (static_cast<double>(info.extent[axis]) / static_cast<double>(level[axis]));
        scale[axis] = in_unit(step);
        offset[axis] = in_unit(finest.origin[axis] + (step - finest.step[axis]) / 2);
    }
    return {{{"type", "scale"}, {"scale", per_axis(info, time_scale_of(info), 1.0, scale)}},
            {{"type", "translation"}, {"translation", per_axis(info, 0.0, 0.0, offset)}}};
}

bool is_turned(const VolumeInfo& info) {
    return info.geometry.spacing_known && !is_axis_aligned(info.geometry);
}

/// Labels that come with no place of their own take the image's.
VolumeInfo as_labels_of(const VolumeInfo& image, VolumeInfo labels, const WriteOptions& options,
                        const std::string& name) {
    if (!is_integer(labels.type) || labels.content == Content::vectors || labels.content == Content::colour) {
        throw ArgumentError(
            fmt::format("the labels of a store are integers, and {} would hold {} of {}; {}", name,
                        to_string(labels.content), to_string(labels.type),
                        is_integer(labels.type) ? "write a store of its own" : "add 'cast uint32'"));
    }
    if (labels.content == Content::intensity) labels = labels.treated_as(Content::labels);
    const bool is_placed = labels.geometry.spacing_known || labels.metadata.contains(PartialScale::key);
    if (!is_placed && labels.extent != image.extent) {
        throw VolumeError(
            fmt::format("{} would have {} voxels and no spacing, so nothing says where they lie in its image "
                        "of {}; give --spacing",
                        name, to_string(labels.extent), to_string(image.extent)),
            {.remedy = "spacing"});
    }
    if (labels.extent == image.extent && !(labels.geometry.spacing_known && image.geometry.spacing_known)) {
        labels.geometry = image.geometry;
        PartialScale::of(image).store(labels);
    } else if (labels.extent == image.extent && !same_grid(labels.geometry, image.geometry, image.extent)) {
        warn(options.on_warning, "{} ({}) does not lie on its image ({})", name, to_string(labels.geometry),
             to_string(image.geometry));
    }
    return labels;
}

}  // namespace

ZarrLayout::ZarrLayout(VolumeInfo info, const WriteOptions& options, const std::string& name)
    : info_(std::move(info)),
      zarr_version_(options.zarr_version.value_or(2)),
      levels_(options.pyramid ? pyramid_levels(info_) : std::vector{info_.extent}),
      unit_(unit_for(PartialScale::of(info_)).ome_zarr) {
    if (zarr_version_ != 2 && zarr_version_ != 3)
        throw ArgumentError(fmt::format("the version of Zarr is 2 or 3, and not {}", zarr_version_));
    warn_of_lost_metadata(info_, "zarr.", name, options);
    if (is_turned(info_)) {
        warn(options.on_warning,
             "OME-Zarr holds no rotation or orientation: other programs see the spacing of {}, but not the "
             "directions of its axes ({}) or its origin",
             name, info_.geometry.orientation());
    }
}

ZarrLayout::ZarrLayout(VolumeInfo info, const WriteOptions& options, const std::string& name,
                       const ZarrLayout& image)
    : ZarrLayout(as_labels_of(image.info_, std::move(info), options, name), options, name) {
    if (options.zarr_version && zarr_version_ != image.zarr_version_) {
        throw ArgumentError(fmt::format("{} lies in a store of Zarr version {}; leave out --zarr-version",
                                        name, image.zarr_version_));
    }
    if (levels_.size() > 1 && image.levels_.size() == 1)
        warn(options.on_warning, "{} gets no pyramid, as labels have the levels of their image", name);
    zarr_version_ = image.zarr_version_;
    is_listed_ = true;
    // Some viewers take no notice of units.
    if (!image.unit_.empty()) unit_ = image.unit_;
    levels_.clear();
    for (const Extent& level : image.levels_) {
        Extent& own = levels_.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t full = image.levels_[0][axis];
            own[axis] = std::clamp<std::int64_t>((info_.extent[axis] * level[axis] + full / 2) / full, 1,
                                                 info_.extent[axis]);
        }
    }
}

ZarrLayout ZarrLayout::of_existing(const std::filesystem::path& image, const WriteOptions& options) {
    if (!is_zarr(image) || !ZarrNode(image).ome().contains("multiscales"))
        refuse("{} is no OME-Zarr image, so it cannot take labels; write the image first", image.string());
    const ZarrNode group(image);
    if (group.is_consolidated()) {
        warn(options.on_warning,
             "the consolidated metadata of {} will not show its new labels; consolidate it again",
             image.string());
    }
    ZarrLayout layout;
    layout.zarr_version_ = group.version;
    for (std::size_t level = 0, count = 1; level < count; ++level) {
        ZarrImage read = read_zarr_metadata(image, {.level = level});
        count = read.levels;
        layout.levels_.push_back(read.info.extent);
        if (level > 0) continue;
        layout.info_ = std::move(read.info);
        layout.unit_ = read.unit;
    }
    return layout;
}

std::string ZarrLayout::chunk_prefix(std::size_t level) const {
    return fmt::format("{}/{}", level, zarr_version_ == 3 ? "c/" : "");
}

ZarrDocuments ZarrLayout::array_documents(std::size_t level, const Extent& chunk) const {
    const std::size_t size = size_of(info_.type);
    const json chunks = per_axis<std::int64_t>(info_, 1, 1, chunk);
    json array{{"zarr_format", zarr_version_},
               {"shape", per_axis(info_, info_.times, info_.channels, levels_.at(level))},
               {"fill_value", 0}};
    json blosc{{"cname", "zstd"}, {"clevel", 1}, {"blocksize", 0}};  // as `ChunkEncoder` has it
    if (zarr_version_ == 2) {
        const char kind = !is_integer(info_.type) ? 'f' : lowest_value(info_.type) < 0 ? 'i' : 'u';
        blosc.update({{"id", "blosc"}, {"shuffle", 1}});
        array.update({{"chunks", chunks},
                      {"dtype", fmt::format("{}{}{}", size == 1 ? '|' : '<', kind, size)},
                      {"compressor", blosc},
                      {"order", "C"},
                      {"filters", nullptr},
                      {"dimension_separator", "/"}});
        return {{fmt::format("{}/.zarray", level), array.dump(2)}};
    }
    const auto named = [](const char* name, const json& settings) {
        return json{{"name", name}, {"configuration", settings}};
    };
    blosc.update({{"shuffle", "shuffle"}, {"typesize", size}});
    array.update({{"node_type", "array"},
                  {"data_type", to_string(info_.type)},
                  {"chunk_grid", named("regular", {{"chunk_shape", chunks}})},
                  {"chunk_key_encoding", named("default", {{"separator", "/"}})},
                  {"codecs", {named("bytes", {{"endian", "little"}}), named("blosc", blosc)}},
                  {"dimension_names", per_axis<std::string>(info_, "t", "c", {"x", "y", "z"})},
                  {"attributes", json::object()}});
    return {{fmt::format("{}/zarr.json", level), array.dump(2)}};
}

ZarrDocuments ZarrLayout::group_documents(const std::vector<ValueRange>& ranges) const {
    json ome;
    json& multiscale = ome["multiscales"][0];
    multiscale["axes"] = axes_of(info_, unit_);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
        multiscale["datasets"].push_back(
            {{"path", std::to_string(level)},
             {"coordinateTransformations", transformations_of(info_, levels_[level], unit_)}});
    }
    const json key = write_zarr_meaning(info_, ranges, is_listed_, ome);
    if (zarr_version_ == 3) {
        ome["version"] = "0.5";
    } else {
        multiscale["version"] = "0.4";
        for (const char* part : {"omero", "image-label"}) {
            if (ome.contains(part)) ome[part]["version"] = "0.4";
        }
    }
    json attributes = zarr_version_ == 3 ? json{{"ome", ome}} : ome;
    if (is_turned(info_)) attributes["volfilter"]["affine"] = info_.geometry.affine;
    if (!key.is_null()) attributes[zarr_key_name] = key;
    return zarr_group_documents(attributes, zarr_version_);
}

}  // namespace volfilter::io
