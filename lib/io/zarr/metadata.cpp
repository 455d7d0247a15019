// The OME layer: which array is the image, what its dimensions mean, and how large a voxel is.

#include "io/zarr/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/references.hpp"
#include "io/zarr/node.hpp"
#include "io/zarr/zarr.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
using nlohmann::json;
namespace {

constexpr std::size_t none = std::string::npos;

/// `axes` holds objects (0.4 on), names (0.3, and plain arrays) or nothing. Empty if they do not tell.
std::string letters_of(const json& axes, const Shape& shape) {
    if (axes.size() != shape.size()) return {};
    std::string letters(shape.size(), '-');
    std::string spatial = "zyx";
    for (std::size_t i = shape.size(); i-- > 0;) {
        const json axis =
            axes[i].is_object() ? axes[i] : json{{"name", axes[i].is_string() ? axes[i] : json("")}};
        const std::string name = text::lower(axis.value("name", ""));
        const json type = axis.value("type", json());
        const bool is_channel = type == "channel" || name == "c" || name == "channel";
        if (type == "time" || name == "t" || name == "time") {
            letters[i] = 't';
        } else if (!is_channel && (name == "x" || name == "y" || name == "z")) {
            letters[i] = name[0];
        } else if (!is_channel && type == "space" && !spatial.empty()) {
            letters[i] = spatial.back();
        } else if (is_channel || (axes[i].is_object() && shape[i] > 1)) {
            letters[i] = 'c';  // OME-Zarr allows one axis of another type in the channels' place
        } else if (shape[i] > 1) {
            return {};
        }
        std::erase(spatial, letters[i]);
        if (letters[i] != '-' && std::ranges::count(letters, letters[i]) > 1) return {};
    }
    return letters;
}

ZarrImage describe(const ZarrNode& node, const json& axes, const ReadOptions& options) {
    ZarrImage image{node.array(), {}, {}, {node.folder}};
    const Shape& shape = image.array.shape;
    image.axes = letters_of(axes, shape);
    if (image.axes.empty()) {
        if (shape.size() > 5) {
            throw FileError(fmt::format("{} has {} dimensions; volfilter reads at most t, c, z, y and x",
                                        node.folder.string(), shape.size()));
        }
        image.axes = std::string("tczyx").substr(5 - shape.size());
        if (shape.size() == 4) {
            warn(options.on_warning,
                 fmt::format("{} does not name its four axes; they are taken as channel, z, y and x",
                             node.folder.string()));
        }
    }
    const auto size = [&](char axis) {
        return image.axes.find(axis) == none ? 1 : shape[image.axes.find(axis)];
    };
    image.info = {.extent = {size('x'), size('y'), size('z')},
                  .type = image.array.type,
                  .times = size('t'),
                  .channels = size('c')};
    image.info.metadata = {{"info.format", fmt::format("Zarr v{} array", node.version)},
                           {unoriented_zarr, "true"}};
    return image;
}

/// position = index * scale + offset
struct Placement {
    double scale = 1;
    double offset = 0;
};

Placement placement_of(std::size_t dimension, const json& dataset, const json& multiscale) {
    Placement placement;
    for (const json* owner : {&dataset, &multiscale}) {
        for (const json& step : owner->value("coordinateTransformations", json())) {
            if (step.contains("scale")) {
                placement.scale *= step["scale"].at(dimension).get<double>();
                placement.offset *= step["scale"].at(dimension).get<double>();
            }
            if (step.contains("translation"))
                placement.offset += step["translation"].at(dimension).get<double>();
        }
    }
    return placement;
}

void read_calibration(const json& multiscale, const json& dataset, ZarrImage& image,
                      const ReadOptions& options) {
    const json axes = multiscale.value("axes", json());
    Vec3<double> spacing;
    Vec3<double> origin;
    for (std::size_t i = 0; i < std::min(axes.size(), image.axes.size()); ++i) {
        if (!axes[i].contains("unit") || !axes[i]["unit"].is_string()) continue;
        const std::string unit = axes[i]["unit"];
        const Placement placement = placement_of(i, dataset, multiscale);
        if (image.axes[i] == 't') image.info.time_step = placement.scale * seconds_per(unit).value_or(0);
        if (image.axes[i] < 'x') continue;
        spacing[image.axes[i] - 'x'] = placement.scale * millimetres_per(unit).value_or(0);
        origin[image.axes[i] - 'x'] = placement.offset * millimetres_per(unit).value_or(0);
    }
    calibrate(image.info, spacing, origin, image.array.folder.string(), options);
}

/// The full affine that volfilter's own stores add holds only while the standard attributes agree with it.
/// It is that of the first level, which has `finest`.
void read_own_affine(const json& attributes, const Geometry& finest, VolumeInfo& info) {
    if (!attributes.contains("volfilter") || !info.geometry.spacing_known || !finest.spacing_known) return;
    Affine affine{};
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 4; ++column) {
            affine[row][column] = attributes["volfilter"].at("affine").at(row).at(column).get<double>();
        }
    }
    const Vec3<double> own = Geometry::from_affine(affine).spacing();
    for (int axis = 0; axis < 3; ++axis) {
        const double spacing = finest.spacing()[axis];
        if (std::abs(own[axis] - spacing) > 1e-6 * spacing || finest.affine[axis][3] != 0) return;
        for (auto& row : affine) {
            row[3] += row[axis] * (info.geometry.affine[axis][3] / spacing);
            row[axis] *= info.geometry.spacing()[axis] / spacing;
        }
    }
    info.geometry = Geometry::from_affine(affine);
    info.metadata.erase(unoriented_zarr);
}

ZarrImage read_multiscale(const ZarrNode& group, std::size_t level, const ReadOptions& options) {
    const json& ome = group.ome();
    const json& multiscale = ome.at("multiscales").at(0);
    const json& dataset = multiscale.at("datasets").at(level);
    const ZarrNode node(
        referenced_path(group.attributes_file(), dataset.at("path").get<std::string>(), options));
    ZarrImage image = describe(node, multiscale.value("axes", json()), options);
    std::ranges::copy(group.parts(), std::back_inserter(image.files));
    ZarrImage finest = image;
    read_calibration(multiscale, dataset, image, options);
    read_calibration(multiscale, multiscale["datasets"].at(0), finest, {});
    read_own_affine(group.attributes, finest.info.geometry, image.info);

    auto& metadata = image.info.metadata;
    metadata["info.format"] = text::trim("OME-Zarr " + ome.value("version", multiscale.value("version", "")));
    metadata["info.levels"] = std::to_string(multiscale["datasets"].size());
    if (ome.contains("image-label")) image.info.content = Content::labels;
    if (ome.contains("omero") && ome["omero"].contains("channels")) {
        std::vector<std::string> names;
        for (const json& channel : ome["omero"]["channels"]) {
            const bool is_named = channel.contains("label") && channel["label"].is_string();
            names.push_back(is_named ? channel["label"].get<std::string>() : "");
        }
        image.info.meaning.channel_names = std::move(names);
    }
    return image;
}

ZarrImage read_array(const ZarrNode& node, const ReadOptions& options) {
    pick_level(1, node.folder.string(), options);
    // One level of an image, opened by its own path, is calibrated by the group above it.
    const fs::path folder = (fs::absolute(node.folder) / "").lexically_normal().parent_path();
    if (is_zarr(folder.parent_path())) {
        const ZarrNode parent(folder.parent_path());
        const json levels =
            parent.ome().contains("multiscales") ? parent.ome()["multiscales"].at(0).at("datasets") : json();
        for (std::size_t level = 0; level < levels.size(); ++level) {
            if (levels[level].at("path") == folder.filename().string())
                return read_multiscale(parent, level, options);
        }
    }
    return describe(
        node, node.document.value("dimension_names", node.attributes.value("_ARRAY_DIMENSIONS", json())),
        options);
}

/// A group that is no image itself: bioformats2raw's numbered series, a plate, a well, or any arrays.
void collect_images(const ZarrNode& node, int depth, std::vector<fs::path>& images,
                    std::vector<std::string>& documents) {
    std::ranges::copy(node.parts(), std::back_inserter(documents));
    if (node.is_array() || node.ome().contains("multiscales")) return images.push_back(node.folder);
    if (depth == 0) return;
    for (const fs::path& entry : entries_of(node.folder)) {
        if (is_zarr(entry)) collect_images(ZarrNode(entry), depth - 1, images, documents);
    }
}

ZarrImage read_image(const std::string& path, const ReadOptions& options) {
    std::vector<fs::path> images;
    std::vector<std::string> documents;
    collect_images(ZarrNode(path), 3, images, documents);
    if (images.empty()) throw FileError(fmt::format("the Zarr group {} holds no image and no array", path));
    const std::size_t picked = pick_image(images.size(), path, options);
    const ZarrNode node(images[picked]);
    ZarrImage image =
        node.is_array()
            ? read_array(node, options)
            : read_multiscale(
                  node, pick_level(node.ome()["multiscales"].at(0).at("datasets").size(), path, options),
                  options);
    image.files.insert(image.files.end(), documents.begin(), documents.end());
    if (images.size() > 1) {
        image.info.metadata["info.series"] =
            fmt::format("{} of 0 to {} ({})", picked, images.size() - 1, node.folder.string());
    }
    return image;
}

}  // namespace

ZarrImage read_zarr_metadata(const std::string& path, const ReadOptions& options) {
    try {
        return read_image(path, options);
    } catch (const json::exception& error) {
        const std::string_view reason = error.what();
        throw FileError(
            fmt::format("the Zarr metadata of {} is damaged: {}", path, reason.substr(reason.find(' ') + 1)));
    }
}

std::map<std::string, std::string> zarr_metadata(const VolumeInfo& info, const Extent& chunk) {
    json axes;
    json scale;
    json offset;
    json shape;
    json chunks;
    const auto add = [&](const char* name, const char* type, std::string_view unit, std::int64_t size,
                         std::int64_t chunk_size, const Placement& placement) {
        axes.push_back({{"name", name}, {"type", type}});
        if (!unit.empty()) axes.back()["unit"] = unit;
        scale.push_back(placement.scale);
        offset.push_back(placement.offset);
        shape.push_back(size);
        chunks.push_back(chunk_size);
    };
    const bool timed = info.time_step > 0;
    if (info.times > 1) add("t", "time", timed ? "second" : "", info.times, 1, {timed ? info.time_step : 1});
    if (info.channels > 1) add("c", "channel", "", info.channels, 1, {});
    const Geometry& geometry = info.geometry;
    const bool aligned = is_axis_aligned(geometry);
    const LengthUnit unit = unit_for(geometry);
    // Without the noise in the last digit that a change of unit brings.
    const auto in_unit = [&](double millimetres) {
        return text::to_number(fmt::format("{:.15g}", millimetres / unit.millimetres)).value_or(0);
    };
    for (int axis = 2; axis >= 0; --axis) {
        const Placement placement{in_unit(geometry.spacing()[axis]),
                                  aligned ? in_unit(geometry.affine[axis][3]) : 0};
        add(std::array{"x", "y", "z"}[axis], "space", geometry.spacing_known ? unit.ome_zarr : "",
            info.extent[axis], chunk[axis], geometry.spacing_known ? placement : Placement{});
    }

    json attributes;
    json& multiscale = attributes["multiscales"][0];
    multiscale = {{"version", "0.4"}, {"axes", axes}};
    multiscale["datasets"][0] = {
        {"path", "0"},
        {"coordinateTransformations",
         {{{"type", "scale"}, {"scale", scale}}, {{"type", "translation"}, {"translation", offset}}}}};
    if (geometry.spacing_known && !aligned) {
        for (const auto& row : geometry.affine) {
            attributes["volfilter"]["affine"].push_back({row[0], row[1], row[2], row[3]});
        }
    }
    if (info.content == Content::labels) attributes["image-label"] = {{"version", "0.4"}};

    const std::size_t size = size_of(info.type);
    const char kind = !is_integer(info.type) ? 'f' : lowest_value(info.type) < 0 ? 'i' : 'u';
    const json array{
        {"zarr_format", 2},
        {"shape", shape},
        {"chunks", chunks},
        {"dtype", fmt::format("{}{}{}", size == 1 ? '|' : '<', kind, size)},
        {"compressor", {{"id", "blosc"}, {"cname", "zstd"}, {"clevel", 1}, {"shuffle", 1}, {"blocksize", 0}}},
        {"fill_value", 0},
        {"order", "C"},
        {"filters", nullptr},
        {"dimension_separator", "/"}};
    return {
        {".zgroup", R"({"zarr_format": 2})"}, {".zattrs", attributes.dump(2)}, {"0/.zarray", array.dump(2)}};
}

}  // namespace volfilter::io
