// What the fields of a NRRD header mean: which axis is which, and where the voxels lie in the world.

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/common/units.hpp"
#include "io/flat_formats.hpp"
#include "io/nrrd/diffusion.hpp"
#include "io/nrrd/nrrd.hpp"
#include "io/nrrd/nrrd_meaning.hpp"
#include "io/nrrd/nrrd_read.hpp"

namespace volfilter::io::flat {
namespace {

struct FileAxis {
    std::int64_t size = 1;
    std::string kind;                 ///< as written
    std::vector<double> direction{};  ///< empty for "none"
    Axis role = x_axis;
};

/// Reads "(1,0,0) none (0, 1, 0)".
std::vector<std::vector<double>> vectors(const Fields& fields, std::string_view name, std::size_t count,
                                         std::size_t length) {
    const auto require = [&](bool fine) {
        if (!fine)
            fields.reject(name, fmt::format("{} of 'none' or {} numbers like (0.5,0,0)", count, length));
    };
    std::vector<std::vector<double>> found;
    for (std::string_view rest = fields.text(name); !rest.empty();) {
        std::vector<double>& vector = found.emplace_back();
        std::size_t end = 3;
        if (text::lower(rest.substr(0, 4)) != "none") {
            end = rest.find(')');
            require(rest.starts_with('(') && end != none);
            for (const std::string_view part : text::split(rest.substr(1, end - 1), ',')) {
                const std::optional<double> value = text::to_number(text::trim(part));
                require(value.has_value());
                vector.push_back(value.value_or(0));
            }
            require(vector.size() == length);
            if (std::isnan(vector[0])) vector.clear();
        }
        rest = text::trim(rest.substr(end + 1));
    }
    require(found.size() == count);
    return found;
}

/// The word, quoted or not, that a field gives for one axis, in lower case.
std::string word_for(const Fields& fields, std::string_view name, std::size_t axis) {
    if (!fields.has(name)) return {};
    const std::string& value = fields.text(name);
    const bool quoted = value.starts_with('"');
    const std::vector<std::string_view> parts = quoted ? text::split(value, '"') : text::words(value);
    const std::size_t place = quoted ? 2 * axis + 1 : axis;
    return place < parts.size() ? text::lower(parts[place]) : std::string();
}

std::size_t space_dimension(const Fields& fields) {
    if (fields.has("space dimension")) return fields.integer("space dimension", 1, 8);
    const std::string space = fields.has("space") ? text::lower(fields.text("space")) : "";
    return space.ends_with("time") || (space.size() == 4 && space.ends_with("st")) ? 4 : 3;
}

/// The first three axes that lie in space are x, y and z. The others are time and channel.
std::vector<FileAxis> read_axes(const Fields& fields, bool is_diffusion) {
    const std::vector<std::int64_t> sizes = nrrd::sizes_of(fields);
    const std::size_t count = sizes.size();
    const bool oriented = fields.has("space directions");
    std::vector<std::vector<double>> directions(count);
    if (oriented) directions = vectors(fields, "space directions", count, space_dimension(fields));
    std::vector<std::string_view> kinds(count);
    if (fields.has("kinds")) kinds = text::words(fields.text("kinds"));
    if (kinds.size() != count) fields.reject("kinds", fmt::format("{} words", count));

    std::vector<FileAxis> axes;
    int in_space = 0;
    bool taken[5]{};
    for (std::size_t i = 0; i < count; ++i) {
        FileAxis& axis = axes.emplace_back(FileAxis{sizes[i], std::string(kinds[i]), directions[i]});
        const std::string kind = text::lower(axis.kind);
        const bool general =
            kind.empty() || kind == "domain" || kind == "space" || kind == "???" || kind == "none";
        if (in_space < 3 && kind != "time" && (oriented ? !axis.direction.empty() : general)) {
            axis.role = static_cast<Axis>(in_space++);
            continue;
        }
        const bool series = general || is_diffusion || kind == "time" || kind == "list";
        axis.role = (series && !taken[time_axis]) || taken[channel_axis] ? time_axis : channel_axis;
        if (axis.size == 1) continue;
        if (taken[axis.role]) refuse("{} has more axes than x, y, z, time and channel", fields.file());
        taken[axis.role] = true;
    }
    return axes;
}

/// A per-axis number, or NaN.
double number_for(const Fields& fields, std::string_view name, std::size_t axis) {
    return fields.has(name) ? fields.numbers(name, fields.integer("dimension", 1, 16))[axis] : std::nan("");
}

/// The spacing and first position of an axis that has no direction. Either may be NaN.
std::pair<double, double> plain_spacing(const Fields& fields, std::size_t axis, std::int64_t size) {
    const double cell = word_for(fields, "centers", axis) == "node" ? 0 : 1;
    const double least = number_for(fields, "axis mins", axis);
    double spacing = number_for(fields, "spacings", axis);
    if (std::isnan(spacing)) {
        spacing = (number_for(fields, "axis maxs", axis) - least) / (static_cast<double>(size - 1) + cell);
    }
    return {spacing, least + cell * spacing / 2};
}

Geometry read_geometry(const Fields& fields, const std::vector<FileAxis>& axes, const Extent& extent,
                       const ReadOptions& options) {
    Affine affine{};
    std::string units[3];
    bool any = false;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const FileAxis& axis = axes[i];
        if (axis.role > z_axis) continue;
        for (std::size_t row = 0; row < 3 && row < axis.direction.size(); ++row) {
            affine[row][axis.role] = axis.direction[row];
            units[row] = word_for(fields, "space units", row);
        }
        if (axis.direction.empty()) {
            const auto [spacing, first] = plain_spacing(fields, i, axis.size);
            if (!std::isnormal(spacing) && axis.size > 1) return {};
            if (!std::isnormal(spacing)) continue;
            affine[axis.role][axis.role] = spacing;
            affine[axis.role][3] = std::isnan(first) ? 0 : first;
            units[axis.role] = word_for(fields, fields.has("units") ? "units" : "space units",
                                        fields.has("units") ? i : +axis.role);
        }
        any = true;
    }
    if (!any) return {};
    if (fields.has("space origin")) {
        const std::vector<double> origin = vectors(fields, "space origin", 1, space_dimension(fields))[0];
        for (std::size_t row = 0; row < 3 && row < origin.size(); ++row) affine[row][3] = origin[row];
    }
    for (int row = 0; row < 3; ++row) {
        const std::optional<double> factor = units[row].empty() ? 1.0 : millimetres_per(units[row]);
        if (!factor) {
            warn(options.on_warning,
                 "the spacing of {} is ignored: its unit '{}' is no length such as mm or um", fields.file(),
                 printable(units[row]));
            return {};
        }
        for (double& value : affine[row]) value *= *factor;
    }
    return checked_geometry(nrrd::flip_space(affine, nrrd::space_name(fields)), extent, fields.file());
}

double read_time_step(const Fields& fields, const FileAxis& axis, std::size_t place) {
    const bool oriented = axis.direction.size() > 3;
    const double step = oriented ? axis.direction[3] : number_for(fields, "spacings", place);
    const std::string unit = oriented ? word_for(fields, "space units", 3) : word_for(fields, "units", place);
    if (!std::isfinite(step) || step < 0) return 0;
    return unit.empty() ? step : step * seconds_per(unit).value_or(0);
}

/// Sets the sizes, and returns the order of the axes.
AxisOrder place_axes(const Fields& fields, const std::vector<FileAxis>& axes, VolumeInfo& info) {
    std::vector<Axis> order;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const FileAxis& axis = axes[i];
        if (axis.size == 1) continue;
        order.push_back(axis.role);
        if (axis.role == time_axis) {
            info.times = axis.size;
            info.time_step = read_time_step(fields, axis, i);
        } else if (axis.role == channel_axis) {
            info.channels = axis.size;
            info.metadata["nrrd.channel kind"] = fmt::format("{} {}", axis.size, axis.kind);
        } else {
            info.extent[axis.role] = axis.size;
            if (axis.role == z_axis && axis.size == 1) info.metadata["world.deep"];
        }
    }
    for (const Axis axis : planar) {
        if (std::find(order.begin(), order.end(), axis) == order.end()) order.push_back(axis);
    }
    return {order[0], order[1], order[2], order[3], order[4]};
}

}  // namespace

std::string nrrd::space_name(const Fields& fields) {
    std::string space = fields.has("space") ? text::lower(fields.text("space")) : "";
    std::replace(space.begin(), space.end(), ' ', '-');
    if (space == "ras" || space == "rast" || space.starts_with("right-anterior-superior"))
        return "right-anterior-superior";
    if (space == "las" || space == "last" || space.starts_with("left-anterior-superior"))
        return "left-anterior-superior";
    for (const std::string_view known :
         {"lps", "left-posterior-superior", "scanner-xyz", "3d-right-handed", "3d-left-handed"}) {
        if (space.empty() || space.starts_with(known)) return "left-posterior-superior";
    }
    fields.reject("space", "a space of the NRRD specification, such as left-posterior-superior");
}

std::optional<Affine> nrrd::read_measurement_frame(const Fields& fields) {
    const std::size_t axes = space_dimension(fields);
    if (axes < 3 || !fields.has("measurement frame") || !fields.text("measurement frame").starts_with('('))
        return std::nullopt;
    const std::vector<std::vector<double>> columns = vectors(fields, "measurement frame", axes, axes);
    Affine frame{};
    for (std::size_t column = 0; column < 3; ++column) {
        for (std::size_t row = 0; row < 3 && row < columns[column].size(); ++row)
            frame[row][column] = columns[column][row];
    }
    return inverse(frame) ? std::optional(frame) : std::nullopt;
}

bool is_nrrd(const std::string& path) {
    return first_bytes(path, 6) == "NRRD00";
}

std::shared_ptr<Source> open_nrrd(const std::string& path, const ReadOptions& options) {
    Input input = open_text_header(path);
    VolumeInfo info;
    std::vector<std::string> listed;
    const Fields fields = nrrd::read_fields(input, info, listed);
    const std::optional<PixelType> type = type_for(nrrd::types, text::lower(fields.text("type")));
    if (!type) fields.reject("type", "an integer type such as uint8 or short, float or double");
    info.type = *type;
    const std::vector<FileAxis> axes = read_axes(fields, nrrd::has_gradient_keys(info));
    const AxisOrder order = place_axes(fields, axes, info);
    validate_header(info, path);
    info.geometry = read_geometry(fields, axes, info.extent, options);

    if (fields.has("content"))
        info.metadata["nrrd.content"] = info.metadata["info.description"] = fields.text("content");
    nrrd::read_meaning(fields, options, info);
    Body body = nrrd::read_body(input, fields, std::move(listed), info.type, options);
    return flat_source(path, std::move(info), std::move(body), order, options);
}

}  // namespace volfilter::io::flat
