#include "io/zarr/node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "io/zarr/zarr.hpp"
#include "platform/file.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
using nlohmann::json;
namespace {

bool is_file(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

/// Python writes NaN and Infinity bare, which JSON does not allow.
std::string quote_non_finite(std::string_view text) {
    std::string quoted;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            if (in_string || !text.substr(at).starts_with(word)) continue;
            quoted += fmt::format("\"{}\"", word);
            at += word.size();
        }
        if (at < text.size() && text[at] == '"') in_string = !in_string;
        if (at < text.size() && text[at] == '\\') quoted += text[at++];
        if (at < text.size()) quoted += text[at];
    }
    return quoted;
}

json read_json(const fs::path& path) {
    // Copying or printing a value takes stack for each level.
    const auto limit_depth = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
        if (depth > 64) throw FileError(fmt::format("{} nests more than 64 deep", path.string()));
        return true;
    };
    json document = json::parse(quote_non_finite(read_small_file(path, 64 << 20)), limit_depth, false);
    if (!document.is_object()) {
        throw FileError(fmt::format("{} is cut short or damaged: it is not valid JSON", path.string()));
    }
    return document;
}

[[noreturn]] void unsupported(const ZarrArray& array, std::string_view what, const std::string& name) {
    throw FileError(
        fmt::format("{} uses the {} '{}', which volfilter does not read; save it again with zarr's defaults",
                    array.folder.string(), what, name));
}

[[noreturn]] void damaged(const ZarrArray& array, std::string_view reason) {
    throw FileError(fmt::format("the metadata of {} is damaged: {}", array.folder.string(), reason));
}

/// nlohmann's own conversion would truncate or wrap a number that T cannot hold.
template <class T>
T whole_number(const ZarrArray& array, const json& value, std::string_view what) {
    if (value.is_number_unsigned()) {
        if (std::in_range<T>(value.get<std::uint64_t>())) return value.get<T>();
    } else if (value.is_number_integer()) {
        if (std::in_range<T>(value.get<std::int64_t>())) return value.get<T>();
    } else if (value.is_number_float()) {
        using Limits = std::numeric_limits<T>;
        const double number = value;
        if (number == std::floor(number) && number >= Limits::min() && number < std::ldexp(1, Limits::digits))
            return static_cast<T>(number);
    }
    damaged(array, fmt::format("{:.40} in its {} is no whole number that {} holds", value.dump(-1, ' ', true),
                               what, to_string(pixel_type_of<T>())));
}

Shape whole_numbers(const ZarrArray& array, const json& owner, const char* key) {
    Shape numbers;
    for (const json& value : owner.at(key).get_ref<const json::array_t&>())
        numbers.push_back(whole_number<std::int64_t>(array, value, key));
    return numbers;
}

PixelType type_named(const ZarrArray& array, const std::string& name) {
    try {
        return name == "bool" ? PixelType::uint8 : parse_pixel_type(name);
    } catch (const ArgumentError&) {
        throw FileError(fmt::format(
            "{} holds values of type {}, which volfilter does not read; save them as integers or float32",
            array.folder.string(), name));
    }
}

/// Version 3's name for a NumPy type string such as "<u2".
std::string name_of_dtype(const std::string& dtype) {
    const std::size_t kind = dtype.size() == 3 ? std::string_view("uifb").find(dtype[1]) : std::string::npos;
    if (kind == std::string::npos) return dtype;
    return kind == 3 ? "bool"
                     : fmt::format("{}{}", std::array{"uint", "int", "float"}[kind], 8 * (dtype[2] - '0'));
}

Codec codec_named(const ZarrArray& array, std::string name) {
    if (name.starts_with("numcodecs.")) name.erase(0, name.find('.') + 1);
    if (name == "blosc") return Codec::blosc;
    if (name == "zstd") return Codec::zstd;
    if (name == "gzip") return Codec::gzip;
    if (name == "zlib") return Codec::zlib;
    if (name == "crc32c") return Codec::crc32c;
    unsupported(array, "codec", name);
}

void read_fill(const json& value, ZarrArray& array) {
    if (value.is_null()) return;
    const std::string word = value.is_string() ? value.get<std::string>() : "";
    if (word.starts_with("0x")) {  // the bits of a float
        std::uint64_t bits = 0;
        std::from_chars(word.data() + 2, word.data() + word.size(), bits, 16);
        std::memcpy(array.fill.data(), &bits, sizeof bits);
        return;
    }
    visit_type(array.type, [&]<class T>(T fill) {
        using Limits = std::numeric_limits<T>;
        if constexpr (Limits::is_integer) {
            fill = value.is_boolean() ? value.get<bool>() : whole_number<T>(array, value, "fill_value");
        } else {
            fill = word == "NaN"         ? Limits::quiet_NaN()
                   : word == "Infinity"  ? Limits::infinity()
                   : word == "-Infinity" ? -Limits::infinity()
                                         : static_cast<T>(value.get<double>());
        }
        std::memcpy(array.fill.data(), &fill, sizeof fill);
    });
}

void read_version_2(const json& document, ZarrArray& array) {
    array.chunk = whole_numbers(array, document, "chunks");
    const std::string dtype =
        document.at("dtype").is_string() ? document["dtype"].get<std::string>() : "record";
    array.type = type_named(array, name_of_dtype(dtype));
    array.big_endian = dtype.starts_with('>');
    if (document.value("order", "C") == "F") std::ranges::reverse(array.order);
    if (document.value("dimension_separator", json()) == "/") array.key_separator = '/';
    for (const json& filter : document.value("filters", json())) {
        array.codecs.push_back(codec_named(array, filter.at("id")));
    }
    const json compressor = document.value("compressor", json());
    if (!compressor.is_null()) array.codecs.push_back(codec_named(array, compressor.at("id")));
}

/// An extension point is a name, or an object with a name and perhaps a configuration.
std::string name_of(const json& extension) {
    return extension.is_string() ? extension : extension.at("name");
}

json settings_of(const json& extension) {
    return extension.contains("configuration") ? extension["configuration"] : json::object();
}

void read_codecs(const json& codecs, ZarrArray& array);

void read_sharding(const json& settings, ZarrArray& array) {
    const Shape inner = whole_numbers(array, settings, "chunk_shape");
    if (inner.size() != array.chunk.size()) damaged(array, "its shards and chunks differ in rank");
    for (std::size_t i = 0; i < inner.size(); ++i) {
        if (inner[i] < 1 || array.chunk[i] < 1 || array.chunk[i] % inner[i] != 0) {
            damaged(array, "its chunks do not divide its shards");
        }
        array.shard.push_back(array.chunk[i] / inner[i]);
    }
    array.chunk = inner;
    array.index_at_end = settings.value("index_location", "end") != "start";
    for (const json& codec : settings.at("index_codecs")) {
        if (name_of(codec) == "crc32c") {
            array.index_codecs.push_back(Codec::crc32c);
        } else if (name_of(codec) != "bytes" || settings_of(codec).value("endian", "little") != "little") {
            unsupported(array, "shard index codec", codec.dump());
        }
    }
    read_codecs(settings.at("codecs"), array);
}

void read_codecs(const json& codecs, ZarrArray& array) {
    for (const json& codec : codecs) {
        const std::string name = name_of(codec);
        const json settings = settings_of(codec);
        if (name == "bytes") {
            array.big_endian = settings.value("endian", "little") == "big";
        } else if (name == "transpose") {
            Shape order = whole_numbers(array, settings, "order");
            if (!std::ranges::is_permutation(order, array.order))
                damaged(array, "its transpose is no permutation");
            for (std::int64_t& dimension : order) dimension = array.order[dimension];
            array.order = order;
        } else if (name == "sharding_indexed") {
            if (codecs.size() > 1 || !array.shard.empty()) unsupported(array, "nested codec", name);
            read_sharding(settings, array);
        } else {
            array.codecs.push_back(codec_named(array, name));
        }
    }
}

void read_version_3(const json& document, ZarrArray& array) {
    array.type = type_named(array, name_of(document.at("data_type")));
    const json& grid = document.at("chunk_grid");
    if (name_of(grid) != "regular") unsupported(array, "chunk grid", name_of(grid));
    array.chunk = whole_numbers(array, settings_of(grid), "chunk_shape");

    const json& keys = document.at("chunk_key_encoding");
    const bool is_default = name_of(keys) == "default";
    if (!is_default && name_of(keys) != "v2") unsupported(array, "chunk key encoding", name_of(keys));
    array.key_separator = settings_of(keys).value("separator", is_default ? "/" : ".") == "/" ? '/' : '.';
    if (is_default) array.key_prefix = {'c', array.key_separator};
    for (const json& transformer : document.value("storage_transformers", json())) {
        unsupported(array, "storage transformer", name_of(transformer));
    }
    read_codecs(document.at("codecs"), array);
}

void check_sizes(const ZarrArray& array) {
    if (array.shape.empty() || array.chunk.size() != array.shape.size() ||
        std::ranges::min(array.chunk) < 1) {
        damaged(array, "its chunks do not match its shape");
    }
    const auto product = [](const Shape& shape) {
        return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
    };
    // Blosc's limit, and far beyond any chunk that is meant to be read.
    if (product(array.chunk) * size_of(array.type) > 0x1p31 || product(array.shard) > 0x1p26) {
        throw FileError(fmt::format("{} claims chunks of more than 2GiB; save it with smaller ones",
                                    array.folder.string()));
    }
}

}  // namespace

bool is_zarr(const std::string& path) {
    const fs::path folder = path;
    return is_file(folder / "zarr.json") || is_file(folder / ".zarray") || is_file(folder / ".zgroup");
}

ZarrNode::ZarrNode(fs::path path) : folder(std::move(path)) {
    if (is_file(folder / "unfinished/job.json")) {
        throw FileError(fmt::format("{} is unfinished; run the same volfilter-cluster again, with --resume",
                                    folder.string()));
    }
    if (is_file(folder / "zarr.json")) {
        version = 3;
        document = read_json(folder / "zarr.json");
        if (document.contains("attributes")) attributes = document["attributes"];
        return;
    }
    if (!is_zarr(folder) && !is_file(folder / ".zattrs")) {
        std::error_code error;
        throw FileError(
            fs::exists(fs::status(folder, error))
                ? fmt::format("{} is no Zarr store: it has no zarr.json, .zgroup or .zarray", folder.string())
                : fmt::format("cannot open {}: {}", folder.string(), error.message()));
    }
    if (is_file(folder / ".zarray")) document = read_json(folder / ".zarray");
    if (is_file(folder / ".zattrs")) attributes = read_json(folder / ".zattrs");
}

std::vector<std::string> ZarrNode::parts() const {
    if (is_array()) return {folder};
    std::vector<std::string> paths;
    paths.reserve(zarr_documents.size());
    for (const std::string_view name : zarr_documents) paths.push_back(folder / name);
    if (!ome().contains("multiscales")) return paths;
    for (const json& dataset : ome()["multiscales"].at(0).at("datasets")) {
        const fs::path level = fs::path(dataset.at("path").get<std::string>()).lexically_normal();
        if (level.is_relative() && !level.empty() && *level.begin() != "..") paths.push_back(folder / level);
    }
    return paths;
}

ZarrArray ZarrNode::array() const {
    ZarrArray array;
    array.folder = folder;
    array.shape = whole_numbers(array, document, "shape");
    array.order.resize(array.shape.size());
    std::iota(array.order.begin(), array.order.end(), 0);
    (version == 3 ? read_version_3 : read_version_2)(document, array);
    read_fill(document.value("fill_value", json()), array);
    check_sizes(array);
    return array;
}

}  // namespace volfilter::io
