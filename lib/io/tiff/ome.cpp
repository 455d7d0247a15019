// OME-TIFF describes its images in XML, which may spread their planes over several files.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/references.hpp"
#include "io/tiff/stack.hpp"
#include "io/tiff/tiff.hpp"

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
    PerAxis& counts = stack.counts;
    counts['Z'] = integer(pixels, "SizeZ", 1);
    counts['T'] = integer(pixels, "SizeT", 1);
    counts['C'] = std::max<std::int64_t>(1, integer(pixels, "SizeC", 1) / samples);
    const std::string order = pixels.attribute("DimensionOrder").value();
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order.substr(2), stack.order)) {
        damaged(stack.files[0], fmt::format("'{}' is no order of dimensions", order));
    }
    stack.order = order.substr(2);
    if (counts['Z'] < 1 || counts['T'] < 1 || 1.0 * counts['Z'] * counts['T'] * counts['C'] > 0x1p40) {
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
}

std::vector<pugi::xml_node> annotations_of(const pugi::xml_node& image, std::string_view kind) {
    std::set<std::string_view> own;
    for (const pugi::xml_node& owner : {image, child(image, "Pixels")}) {
        for (const pugi::xml_node& link : children(owner, "AnnotationRef"))
            own.insert(link.attribute("ID").value());
    }
    std::vector<pugi::xml_node> found = children(child(image.parent(), "StructuredAnnotations"), kind);
    std::erase_if(found,
                  [&](const pugi::xml_node& node) { return !own.contains(node.attribute("ID").value()); });
    return found;
}

/// How many angles, phases or the like lie at each true place along an axis. A damaged file gives any number.
double modulo_along(const pugi::xml_node& image, char axis) {
    for (const pugi::xml_node& annotation : annotations_of(image, "XMLAnnotation")) {
        const pugi::xml_node along =
            child(child(child(annotation, "Value"), "Modulo"), fmt::format("ModuloAlong{}", axis));
        if (!along) continue;
        if (const std::size_t labels = children(along, "Label").size()) return static_cast<double>(labels);
        const double range = number(along, "End") - number(along, "Start");
        return range == 0 ? 1 : std::round(range / (along.attribute("Step") ? number(along, "Step") : 1)) + 1;
    }
    return 1;
}

/// Moves what a Modulo folds into Z or T to the channels, which no filter blends. One along C is there
/// already.
void unfold(const pugi::xml_node& image, char axis, Stack& stack, const ReadOptions& options) {
    const std::int64_t length = stack.counts[axis];
    double stated = modulo_along(image, axis);
    if (!(stated >= 1) || std::fmod(length, stated) != 0) {
        refuse_unless_lenient(options,
                              fmt::format("the ModuloAlong{0} of {1} does not divide its Size{0} of {2}",
                                          axis, stack.files[0], length),
                              "reads that whole axis as channels");
        stated = static_cast<double>(length);
    }
    const auto size = static_cast<std::int64_t>(stated);
    if (size == 1) return;

    const std::int64_t channels = stack.counts['C'];
    Stack unfolded{.files = {},
                   .pages = std::vector<Page>(stack.pages.size()),
                   .order = stack.order,
                   .counts = stack.counts};
    unfolded.counts[axis] /= size;
    unfolded.counts['C'] *= size;
    const std::int64_t slices = stack.counts['Z'];
    const std::int64_t times = stack.counts['T'];
    for (std::int64_t i = 0; i < std::ssize(stack.pages); ++i) {
        const PerAxis from{{0, 0, i % slices, i / slices % times, i / slices / times}};
        PerAxis to = from;
        to[axis] /= size;
        to['C'] += from[axis] % size * channels;
        unfolded.pages[unfolded.place_of(to)] = std::move(stack.pages[stack.place_of(from)]);
    }
    stack.pages = std::move(unfolded.pages);
    stack.counts = unfolded.counts;

    const TiffMeaning each = stack.meaning;
    stack.meaning.channel_names.clear();
    stack.meaning.channel_colours.clear();
    if (std::ssize(each.channel_names) != channels) return;
    for (std::int64_t i = 0; i < size * channels; ++i) {
        const std::string& name = each.channel_names[i % channels];
        stack.meaning.channel_names.push_back(name.empty() ? name : fmt::format("{} {}", name, i / channels));
        stack.meaning.channel_colours.push_back(each.channel_colours[i % channels]);
    }
}

void read_meaning(const pugi::xml_node& image, TiffMeaning& meaning) {
    for (const pugi::xml_node& channel : children(child(image, "Pixels"), "Channel")) {
        meaning.channel_names.emplace_back(channel.attribute("Name").value());
        meaning.channel_colours.emplace_back();
        if (const auto rgba = text::to_integer(text::trim(channel.attribute("Color").value()))) {
            meaning.channel_colours.back() = {static_cast<std::uint8_t>(*rgba >> 24),
                                              static_cast<std::uint8_t>(*rgba >> 16),
                                              static_cast<std::uint8_t>(*rgba >> 8)};
        }
    }
    for (const pugi::xml_node& map : annotations_of(image, "MapAnnotation")) {
        for (const pugi::xml_node& entry : children(child(map, "Value"), "M")) {
            const std::string_view name = entry.attribute("K").value();
            if (name == meaning_key_name) meaning.key = entry.child_value();
            if (name == TiffMeaning::place_name) meaning.place = entry.child_value();
        }
    }
}

void write_meaning(const TiffMeaning& meaning, std::int64_t channels, pugi::xml_node pixels) {
    for (std::int64_t number = 0; number < (meaning.is_rgb ? 1 : channels); ++number) {
        pugi::xml_node channel = pixels.append_child("Channel");
        channel.append_attribute("ID") = fmt::format("Channel:0:{}", number).c_str();
        if (number < std::ssize(meaning.channel_names) && !meaning.channel_names[number].empty())
            channel.append_attribute("Name") = meaning.channel_names[number].c_str();
        channel.append_attribute("SamplesPerPixel") = meaning.is_rgb ? channels : 1;
        if (number >= std::ssize(meaning.channel_colours)) continue;
        if (const std::optional<Meaning::Colour>& colour = meaning.channel_colours[number])
            channel.append_attribute("Color") =
                (*colour)[0] << 24 | (*colour)[1] << 16 | (*colour)[2] << 8 | 255;
    }
    if (meaning.key.empty() && meaning.place.empty()) return;
    pugi::xml_node image = pixels.parent();
    pugi::xml_node map = image.parent().append_child("StructuredAnnotations").append_child("MapAnnotation");
    map.append_attribute("ID") = "Annotation:0";
    image.append_child("AnnotationRef").append_attribute("ID") = "Annotation:0";
    pugi::xml_node entries = map.append_child("Value");
    const auto append = [&](std::string_view name, const std::string& text) {
        if (text.empty()) return;
        pugi::xml_node entry = entries.append_child("M");
        entry.append_attribute("K") = std::string(name).c_str();
        entry.text() = text.c_str();
    };
    append(meaning_key_name, meaning.key);
    append(TiffMeaning::place_name, meaning.place);
}

std::vector<ListedImage> listed(const std::vector<pugi::xml_node>& images) {
    const auto size = [](const pugi::xml_node& image, char axis) {
        return integer(child(image, "Pixels"), fmt::format("Size{}", axis).c_str(), 1);
    };
    std::vector<ListedImage> list;
    for (const pugi::xml_node& image : images) {
        const std::string name = image.attribute("Name").value();
        // A segmentation may be called "label" too, but has the size of its image.
        const bool differs =
            size(image, 'X') != size(images[0], 'X') || size(image, 'Y') != size(images[0], 'Y');
        list.push_back({name, to_string(Extent{size(image, 'X'), size(image, 'Y'), size(image, 'Z')}),
                        names_an_aside(name) && size(image, 'Z') == 1 && (differs || image == images[0])});
    }
    return list;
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

void place_pages(const pugi::xml_node& pixels, FileSet& files, Stack& stack, const ReadOptions& options) {
    std::vector<pugi::xml_node> runs = children(pixels, "TiffData");
    if (runs.empty()) runs.emplace_back();
    read_shape(pixels, 1, stack);
    const std::vector<Page>& first_file = files.pages_of(runs[0]);
    const auto first = static_cast<std::size_t>(integer(runs[0], "IFD"));
    if (first < first_file.size()) read_shape(pixels, first_file[first].format.samples, stack);

    const PerAxis& counts = stack.counts;
    const std::int64_t planes = counts['Z'] * counts['C'] * counts['T'];
    std::map<std::int64_t, const Page*> placed;
    for (const pugi::xml_node& run : runs) {
        const std::vector<Page>& pages = files.pages_of(run);
        const auto present = static_cast<std::int64_t>(pages.size());
        const std::int64_t from = integer(run, "IFD");
        const std::int64_t z = integer(run, "FirstZ");
        const std::int64_t channel = integer(run, "FirstC");
        const std::int64_t time = integer(run, "FirstT");
        if (std::min({from, z, channel, time}) < 0 || z >= counts['Z'] || channel >= counts['C'] ||
            time >= counts['T']) {
            continue;
        }
        const std::int64_t to = stack.place_of({{0, 0, z, time, channel}});
        const std::int64_t count = integer(run, "PlaneCount", run.attribute("IFD").empty() ? present : 1);
        for (std::int64_t i = 0; i < std::min({count, present - from, planes - to}); ++i) {
            placed[to + i] = &pages[from + i];
        }
    }
    if (std::ssize(placed) < planes) {
        const std::string cause =
            fmt::format("{} is cut short: it holds {} of the {} planes that its OME-XML describes",
                        stack.files[0], placed.size(), planes);
        if (planes > 1000 * std::ssize(placed)) throw FileError(cause);
        refuse_unless_lenient(options, cause, "reads the others as zeros");
    }
    stack.pages.assign(planes, {.format = placed.begin()->second->format});
    for (const auto& [place, page] : placed) stack.pages[place] = *page;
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
    const std::size_t picked = pick_image(listed(images), path, options);
    const pugi::xml_node pixels = child(images[picked], "Pixels");

    stack.metadata["info.format"] = "OME-TIFF";
    if (images.size() > 1)
        stack.metadata["info.series"] = fmt::format("{} of 0 to {}", picked, images.size() - 1);
    FileSet files(file, uuid, stack, options);
    place_pages(pixels, files, stack, options);
    read_calibration(pixels, stack);
    read_meaning(images[picked], stack.meaning);
    for (const char axis : {'Z', 'T'}) unfold(images[picked], axis, stack, options);
    stack.meaning.is_rgb = stack.pages[0].format.is_rgb;
    return stack;
}

bool has_modulo_along_z(const std::string& xml, std::optional<std::int64_t> image) {
    pugi::xml_document document;
    if (xml.find("ModuloAlongZ") == std::string::npos) return false;
    if (!document.load_buffer(xml.data(), xml.size())) return true;
    const std::vector<pugi::xml_node> images = children(child(document, "OME"), "Image");
    const auto is_folded = [](const pugi::xml_node& node) { return modulo_along(node, 'Z') != 1; };
    return image && *image >= 0 && *image < std::ssize(images) ? is_folded(images[*image])
                                                               : std::ranges::any_of(images, is_folded);
}

std::string ome_description(const VolumeInfo& info, const TiffMeaning& meaning) {
    const std::string_view type = info.type == PixelType::float32   ? "float"
                                  : info.type == PixelType::float64 ? "double"
                                                                    : to_string(info.type);
    pugi::xml_document document;
    pugi::xml_node root = document.append_child("OME");
    root.append_attribute("xmlns") = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
    root.append_attribute("Creator") = "volfilter";
    pugi::xml_node image = root.append_child("Image");
    image.append_attribute("ID") = "Image:0";
    pugi::xml_node pixels = image.append_child("Pixels");
    const auto set = [&](const std::string& name, const auto& value) {
        pixels.append_attribute(name.c_str()) = fmt::format("{}", value).c_str();
    };
    set("ID", "Pixels:0");
    set("DimensionOrder", "XYCZT");
    set("Type", type);
    set("BigEndian", false);
    if (meaning.is_rgb) set("Interleaved", true);
    for (int axis = 0; axis < 3; ++axis) set(fmt::format("Size{}", "XYZ"[axis]), info.extent[axis]);
    set("SizeC", info.channels);
    set("SizeT", info.times);
    const PartialScale scale = PartialScale::of(info);
    const LengthUnit unit = unit_for(scale);
    for (int axis = 0; axis < 3; ++axis) {
        if (!scale.has_unit[axis]) continue;
        const std::string name = fmt::format("PhysicalSize{}", "XYZ"[axis]);
        set(name, fmt::format("{:.15g}", scale.step[axis] / unit.millimetres));
        set(name + "Unit", unit.ome_xml);
    }
    if (info.time_step > 0) set("TimeIncrement", info.time_step);
    write_meaning(meaning, info.channels, pixels);
    pugi::xml_node planes = pixels.append_child("TiffData");
    planes.append_attribute("IFD") = 0;
    planes.append_attribute("PlaneCount") = info.extent.z * (meaning.is_rgb ? info.times : info.frames());

    std::ostringstream xml;
    document.print(xml, "", pugi::format_raw);
    return R"(<?xml version="1.0" encoding="UTF-8"?>)" + xml.str();
}

}  // namespace volfilter::io
