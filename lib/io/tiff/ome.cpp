// OME-TIFF describes its images in XML, which may spread their planes over several files.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <pugixml.hpp>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/references.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
namespace {

/// Whatever prefix the file gives to the OME namespace.
std::vector<pugi::xml_node> children(const pugi::xml_node& parent, std::string_view name) {
    std::vector<pugi::xml_node> found;
    for (const pugi::xml_node& node : parent.children()) {
        const std::string_view full = node.name();
        if (full.substr(full.find(':') + 1) == name) found.push_back(node);
    }
    return found;
}

pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) {
    const std::vector<pugi::xml_node> found = children(parent, name);
    return found.empty() ? pugi::xml_node() : found.front();
}

// pugixml's own conversions follow the locale.
double number(const pugi::xml_node& node, const std::string& name) {
    return text::to_number(text::trim(node.attribute(name.c_str()).value())).value_or(0);
}

std::int64_t integer(const pugi::xml_node& node, const char* name, std::int64_t otherwise = 0) {
    return text::to_integer(text::trim(node.attribute(name).value())).value_or(otherwise);
}

[[noreturn]] void damaged(const std::string& path, const std::string& reason) {
    throw FileError(fmt::format("the OME-XML of {} is damaged: {}", path, reason));
}

pugi::xml_node parse(pugi::xml_document& document, const std::string& xml, const std::string& path) {
    const pugi::xml_parse_result result = document.load_buffer(xml.data(), xml.size());
    if (!result) damaged(path, result.description());
    return child(document, "OME");
}

void read_shape(const pugi::xml_node& pixels, int samples, Stack& stack) {
    stack.slices = integer(pixels, "SizeZ", 1);
    stack.times = integer(pixels, "SizeT", 1);
    stack.channels = std::max<std::int64_t>(1, integer(pixels, "SizeC", 1) / samples);
    const std::string order = pixels.attribute("DimensionOrder").value();
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order.substr(2), stack.order)) {
        damaged(stack.files[0], fmt::format("'{}' is no order of dimensions", order));
    }
    stack.order = order.substr(2);
    if (stack.slices < 1 || stack.times < 1 || 1.0 * stack.slices * stack.times * stack.channels > 0x1p40) {
        damaged(stack.files[0], "its sizes are impossible");
    }
}

void read_calibration(const pugi::xml_node& pixels, Stack& stack) {
    for (int axis = 0; axis < 3; ++axis) {
        const std::string name = fmt::format("PhysicalSize{}", "XYZ"[axis]);
        const char* unit = pixels.attribute((name + "Unit").c_str()).as_string("um");
        stack.spacing[axis] = number(pixels, name) * millimetres_per(unit).value_or(0);
    }
    stack.time_step = number(pixels, "TimeIncrement") *
                      seconds_per(pixels.attribute("TimeIncrementUnit").as_string("s")).value_or(0);
    for (const pugi::xml_node& channel : children(pixels, "Channel"))
        stack.channel_names.emplace_back(channel.attribute("Name").value());
}

/// The pages of each file of a set, read when first asked for.
class FileSet {
public:
    FileSet(TiffFile& file, std::string uuid, Stack& stack, const ReadOptions& options)
        : uuid_(std::move(uuid)), stack_(stack), options_(options) {
        pages_[stack.files[0]] = file.pages();
    }

    const std::vector<Page>& pages_of(const pugi::xml_node& tiff_data) {
        const pugi::xml_node uuid = child(tiff_data, "UUID");
        const fs::path self = stack_.files[0];
        const std::string name = uuid.attribute("FileName").value();
        // The UUID finds this file under a new name too.
        const bool is_self = name.empty() || name == self.filename() ||
                             (!uuid_.empty() && text::trim(uuid.child_value()) == uuid_);
        const std::string path = is_self ? self.string() : referenced_path(self, name, options_);
        if (!pages_.contains(path)) {
            std::error_code ignored;
            if (!fs::exists(path, ignored)) {
                throw FileError(fmt::format("{} is one of a set of OME-TIFF files, and {} is missing",
                                            self.string(), path));
            }
            pages_[path] = TiffFile(path).pages();
            for (Page& page : pages_[path]) page.file = stack_.files.size();
            stack_.files.push_back(path);
        }
        return pages_[path];
    }

private:
    std::string uuid_;
    Stack& stack_;
    const ReadOptions& options_;
    std::map<std::string, std::vector<Page>> pages_;
};

void place_pages(const pugi::xml_node& pixels, FileSet& files, Stack& stack) {
    std::vector<pugi::xml_node> runs = children(pixels, "TiffData");
    if (runs.empty()) runs.emplace_back();
    read_shape(pixels, 1, stack);
    const std::vector<Page>& first_file = files.pages_of(runs[0]);
    const auto first = static_cast<std::size_t>(integer(runs[0], "IFD"));
    if (first < first_file.size()) read_shape(pixels, first_file[first].format.samples, stack);

    const std::int64_t planes = stack.slices * stack.channels * stack.times;
    std::map<std::int64_t, const Page*> placed;
    for (const pugi::xml_node& run : runs) {
        const std::vector<Page>& pages = files.pages_of(run);
        const auto present = static_cast<std::int64_t>(pages.size());
        const std::int64_t from = integer(run, "IFD");
        const std::int64_t z = integer(run, "FirstZ");
        const std::int64_t channel = integer(run, "FirstC");
        const std::int64_t time = integer(run, "FirstT");
        if (std::min({from, z, channel, time}) < 0 || z >= stack.slices || channel >= stack.channels ||
            time >= stack.times) {
            continue;
        }
        const std::int64_t to = stack.place_of(z, channel, time);
        const std::int64_t count = integer(run, "PlaneCount", run.attribute("IFD").empty() ? present : 1);
        for (std::int64_t i = 0; i < std::min({count, present - from, planes - to}); ++i) {
            placed[to + i] = &pages[from + i];
        }
    }
    if (static_cast<std::int64_t>(placed.size()) < planes) {
        throw FileError(
            fmt::format("{} is cut short: it holds {} of the {} planes that its OME-XML describes",
                        stack.files[0], placed.size(), planes));
    }
    for (const auto& entry : placed) stack.pages.push_back(*entry.second);
}

}  // namespace

std::optional<Stack> ome_stack(TiffFile& file, const ReadOptions& options) {
    const std::string& path = file.file().name();
    if (!text::trim(file.description()).ends_with("OME>")) return {};
    pugi::xml_document document;
    pugi::xml_node root = parse(document, file.description(), path);
    const std::string uuid = root.attribute("UUID").value();
    Stack stack{.files = {path}, .pages = {}};
    if (const pugi::xml_node link = child(root, "BinaryOnly")) {
        const std::string other = referenced_path(path, link.attribute("MetadataFile").value(), options);
        stack.description_file = other;
        const bool is_xml = other.ends_with(".ome") || other.ends_with(".xml");
        root = parse(document, is_xml ? read_small_file(other, 256 << 20) : TiffFile(other).description(),
                     other);
    }
    const std::vector<pugi::xml_node> images = children(root, "Image");
    if (images.empty()) damaged(path, "it describes no image");
    const std::size_t picked = pick_image(images.size(), path, options);
    const pugi::xml_node pixels = child(images[picked], "Pixels");

    stack.metadata["info.format"] = "OME-TIFF";
    if (images.size() > 1)
        stack.metadata["info.series"] = fmt::format("{} of 0 to {}", picked, images.size() - 1);
    FileSet files(file, uuid, stack, options);
    place_pages(pixels, files, stack);
    read_calibration(pixels, stack);
    return stack;
}

std::string ome_description(const VolumeInfo& info) {
    const std::string_view type = info.type == PixelType::float32   ? "float"
                                  : info.type == PixelType::float64 ? "double"
                                                                    : to_string(info.type);
    std::string xml = fmt::format(
        R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" )"
        R"(Creator="volfilter"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" )"
        R"(BigEndian="false" SizeX="{}" SizeY="{}" SizeZ="{}" SizeC="{}" SizeT="{}")",
        type, info.extent.x, info.extent.y, info.extent.z, info.channels, info.times);
    const LengthUnit unit = unit_for(info.geometry);
    for (int axis = 0; axis < 3 && info.geometry.spacing_known; ++axis) {
        xml += fmt::format(R"( PhysicalSize{0}="{1:.15g}" PhysicalSize{0}Unit="{2}")", "XYZ"[axis],
                           info.geometry.spacing()[axis] / unit.millimetres, unit.ome_xml);
    }
    if (info.time_step > 0) xml += fmt::format(R"( TimeIncrement="{}")", info.time_step);
    xml += '>';
    for (std::int64_t channel = 0; channel < info.channels; ++channel) {
        xml += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="1"/>)", channel);
    }
    return xml + fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/></Pixels></Image></OME>)",
                             info.extent.z * info.frames());
}

}  // namespace volfilter::io
