// The OME layer: which array is the image, what its dimensions mean, and how large a voxel is.

#include "io/zarr/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/messages.hpp"
#include "io/common/references.hpp"
#include "io/common/selection.hpp"
#include "io/tiff/tiff.hpp"
#include "io/zarr/meaning.hpp"
#include "io/zarr/node.hpp"
#include "io/zarr/zarr.hpp"
#include "platform/file.hpp"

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
                  .type = image.array.is_half ? PixelType::float32 : image.array.type,
                  .times = size('t'),
                  .channels = size('c')};
    image.info.metadata = {{"info.format", fmt::format("Zarr v{} array", node.version)},
                           {unoriented_zarr, "true"}};
    validate_header(image.info, node.folder);
    return image;
}

/// position = index * scale + offset
struct Placement {
    double scale = 1;
    double offset = 0;
};

void apply_steps(const json& steps, std::size_t dimension, const ZarrNode& group, Placement& placement) {
    for (const json& step : steps) {
        if (step.contains("transformations")) {
            apply_steps(step["transformations"], dimension, group, placement);
        } else if (step.contains("scale")) {
            placement.scale *= step["scale"].at(dimension).get<double>();
            placement.offset *= step["scale"].at(dimension).get<double>();
        } else if (step.contains("translation")) {
            placement.offset += step["translation"].at(dimension).get<double>();
        } else if (step.value("type", "") != "identity") {
            refuse(
                "{} places its voxels by the transformation {:.80}; volfilter reads a scale and a "
                "translation",
                group.folder.string(), step.dump(-1, ' ', true));
        }
    }
}

/// From 0.6 on there may be several systems of coordinates, and the levels name theirs.
json axes_in(const json& multiscale) {
    if (!multiscale.contains("coordinateSystems")) return multiscale.value("axes", json());
    const json output =
        multiscale.at("datasets").at(0).at("coordinateTransformations").at(0).value("output", json());
    for (const json& system : multiscale["coordinateSystems"]) {
        if (system.at("name") == (output.is_object() ? output.at("name") : output)) return system.at("axes");
    }
    return multiscale["coordinateSystems"].at(0).at("axes");
}

void read_calibration(const ZarrNode& group, std::size_t level, ZarrImage& image,
                      const ReadOptions& options) {
    const json& multiscale = group.ome()["multiscales"][0];
    const json axes = axes_in(multiscale);
    PartialScale scale;
    for (std::size_t i = 0; i < image.axes.size() && axes.size() == image.axes.size(); ++i) {
        Placement placement;
        apply_steps(multiscale["datasets"][level].value("coordinateTransformations", json()), i, group,
                    placement);
        if (!multiscale.contains("coordinateSystems"))  // or these would lead to other systems
            apply_steps(multiscale.value("coordinateTransformations", json()), i, group, placement);
        const std::string unit =
            axes[i].contains("unit") && axes[i]["unit"].is_string() ? axes[i]["unit"] : "";
        if (image.axes[i] == 't') {
            image.info.time_step = placement.scale * seconds_per(unit).value_or(0);
            if (!seconds_per(unit)) image.info.metadata[zarr_time_scale] = fmt::format("{}", placement.scale);
        }
        if (image.axes[i] < 'x') continue;
        const int axis = image.axes[i] - 'x';
        scale.has_unit[axis] = millimetres_per(unit).has_value();
        scale.step[axis] = placement.scale * millimetres_per(unit).value_or(1);
        scale.origin[axis] = placement.offset * millimetres_per(unit).value_or(1);
        if (scale.has_unit[axis]) image.unit = unit;
    }
    Vec3<double> spacing;
    Vec3<double> origin;
    for (int axis = 0; axis < 3; ++axis) {
        spacing[axis] = scale.has_unit[axis] ? std::abs(scale.step[axis]) : 0;
        origin[axis] = scale.has_unit[axis] ? scale.origin[axis] : 0;
    }
    calibrate(image.info, spacing, origin, image.array.folder.string(), options);
    for (int axis = 0; axis < 3 && image.info.geometry.spacing_known; ++axis) {
        if (scale.step[axis] < 0) image.info.geometry.affine[axis][axis] *= -1;
    }
    scale.store(image.info);
}

ZarrImage read_level(const ZarrNode& group, std::size_t level, const ReadOptions& options) {
    const json& multiscale = group.ome().at("multiscales").at(0);
    const std::string path = multiscale.at("datasets").at(level).at("path");
    ZarrImage image = describe(ZarrNode(referenced_path(group.attributes_file(), path, options)),
                               axes_in(multiscale), options);
    read_calibration(group, level, image, options);
    return image;
}

/// The full affine that volfilter's own stores add is that of the first level.
void read_own_affine(const json& attributes, VolumeInfo& finest, VolumeInfo& info) {
    const Geometry standard = finest.geometry;
    if (!info.geometry.spacing_known ||
        !restore_affine(finest, attributes["volfilter"].at("affine").get<Affine>()))
        return;
    Affine to_finest{};
    for (int axis = 0; axis < 3; ++axis) {
        to_finest[axis][axis] = info.geometry.affine[axis][axis] / standard.affine[axis][axis];
        to_finest[axis][3] = info.geometry.affine[axis][3] / standard.affine[axis][axis];
    }
    info.geometry.affine = product(finest.geometry.affine, to_finest);
    info.metadata.erase(unoriented_zarr);
}

/// bioformats2raw leaves angles and the like among the slices, and says so only in the OME-XML beside its
/// numbered images, or above the wells of a plate.
void require_true_slices(const ZarrNode& group, const ReadOptions& options) {
    const fs::path folder = (fs::absolute(group.folder) / "").lexically_normal().parent_path();
    fs::path above = folder.parent_path();
    for (int depth = 0; depth < 3 && is_zarr(above); ++depth, above = above.parent_path()) {
        const fs::path xml = above / "OME/METADATA.ome.xml";
        if (std::error_code ignored; !fs::is_regular_file(xml, ignored)) continue;
        const auto image = depth == 0 ? text::to_integer(folder.filename().string()) : std::nullopt;
        if (!has_modulo_along_z(read_small_file(xml, 256 << 20), image)) return;
        return refuse_unless_lenient(
            options,
            fmt::format("{} holds angles, phases or the like among its slices (ModuloAlongZ); convert it to "
                        "OME-TIFF, where they are read as channels",
                        group.folder.string()),
            "reads them all as slices");
    }
}

ZarrImage read_multiscale(const ZarrNode& group, std::size_t level, const ReadOptions& options) {
    const json& ome = group.ome();
    const json& multiscale = ome.at("multiscales").at(0);
    ZarrImage image = read_level(group, level, options);
    if (image.info.extent.z > 1) require_true_slices(group, options);
    std::ranges::copy(group.parts(), std::back_inserter(image.files));
    image.levels = multiscale["datasets"].size();

    // A copy of another's store may lack the first level, and has nothing of ours that needs it.
    const bool has_affine = group.attributes.contains("volfilter");
    VolumeInfo finest = level > 0 && (has_affine || group.attributes.contains(zarr_key_name))
                            ? read_level(group, 0, {.trust_paths = options.trust_paths}).info
                            : image.info;
    if (has_affine) read_own_affine(group.attributes, finest, image.info);
    read_zarr_meaning(group, finest);
    if (finest.times == image.info.times && finest.channels == image.info.channels) {
        image.info.content = finest.content;
        image.info.meaning = std::move(finest.meaning);
    }
    auto& metadata = image.info.metadata;
    metadata["info.format"] = text::trim("OME-Zarr " + ome.value("version", multiscale.value("version", "")));
    metadata["info.levels"] = std::to_string(image.levels);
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

/// What a group holds that is no image itself: bioformats2raw's numbered series, a plate, a well, or any
/// arrays.
struct FoundImages {
    std::vector<fs::path> folders;
    std::vector<ListedImage> list;
    std::vector<std::string> documents;

    void collect(const ZarrNode& node, const fs::path& within, int depth) {
        std::ranges::copy(node.parts(), std::back_inserter(documents));
        if (node.is_array() || node.ome().contains("multiscales")) {
            const json title =
                node.is_array() ? json() : node.ome()["multiscales"].at(0).value("name", json());
            const std::string name = title.is_string() ? title.get<std::string>() : "";
            folders.push_back(node.folder);
            // xarray stores the coordinates along each axis as an array.
            list.push_back({name.empty() ? within.string() : name,
                            name.empty() ? "" : printable(within.string()),
                            node.is_array() ? node.document["shape"].size() < 2
                                            : names_an_aside(name) && !node.ome().contains("image-label")});
            return;
        }
        for (const fs::path& entry : depth > 0 ? entries_of(node.folder) : std::vector<fs::path>()) {
            if (is_zarr(entry)) collect(ZarrNode(entry), within / entry.filename(), depth - 1);
        }
    }
};

ZarrImage read_image(const std::string& path, const ReadOptions& options) {
    FoundImages found;
    found.collect(ZarrNode(path), {}, 3);
    const auto& [images, list, documents] = found;
    if (images.empty()) throw FileError(fmt::format("the Zarr group {} holds no image and no array", path));
    const std::size_t picked = pick_image(list, path, options);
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

}  // namespace volfilter::io
