#include "io/zarr/node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/python_json.hpp"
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

json read_json(const fs::path& path) {
    json document = parse_python_json(read_small_file(path, 64 << 20), path);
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

FilterType type_named(const ZarrArray& array, const std::string& name) {
    if (name == "float16") return {PixelType::uint16, true};
    try {
        return {name == "bool" ? PixelType::uint8 : parse_pixel_type(name)};
    } catch (const ArgumentError&) {
        throw FileError(fmt::format(
            "{} holds values of type {}, which volfilter does not read; save them as integers or float32",
            array.folder.string(), name));
    }
}

void set_type(ZarrArray& array, const std::string& name) {
    const FilterType named = type_named(array, name);
    array.type = named.type;
    array.is_half = named.is_half;
}

/// Version 3's name for a NumPy type string such as "<u2".
std::string name_of_dtype(std::string dtype) {
    if (dtype.size() == 2) dtype.insert(0, "=");
    const std::size_t kind = dtype.size() == 3 ? std::string_view("uifb").find(dtype[1]) : std::string::npos;
    if (kind == std::string::npos) return dtype;
    return kind == 3 ? "bool"
                     : fmt::format("{}{}", std::array{"uint", "int", "float"}[kind], 8 * (dtype[2] - '0'));
}

/// Adds a filter that may store another type than it is given.
void add_typed_filter(ZarrArray& array, Codec codec, const std::string& name, const json& settings) {
    FilterType given{array.type, array.is_half};
    for (const Codec& earlier : array.codecs) {
        if (earlier.is_typed()) given = earlier.stored;
    }
    const auto type_at = [&](const char* key, FilterType type) {
        if (settings.value(key, json()).is_null()) return type;
        const std::string dtype = settings[key];
        type = type_named(array, name_of_dtype(dtype));
        type.big_endian = dtype.starts_with('>');
        return type;
    };
    codec.plain = type_at(name == "astype" ? "decode_dtype" : "dtype", given);
    codec.stored = type_at(name == "astype" ? "encode_dtype" : "astype", codec.plain);
    if (name == "fixedscaleoffset") {
        codec.scale = settings.at("scale");
        codec.offset = settings.at("offset");
        if (codec.scale == 0) damaged(array, "its filter has a scale of 0");
    } else if (codec.kind == Codec::cast && codec.plain == codec.stored) {
        return;  // at most it rounds as it writes
    }
    // It would take the bytes of one type for another, or compute in float16.
    if (codec.plain.type != given.type || codec.plain.is_half || given.is_half)
        unsupported(array, "codec", name);
    array.codecs.push_back(codec);
}

/// Adds a codec from bytes to bytes, or a filter of numcodecs.
void add_codec(ZarrArray& array, std::string name, const json& settings) {
    if (name.starts_with("numcodecs.")) name.erase(0, name.find('.') + 1);
    if (name == "bitround") return;  // it only rounds as it writes
    const std::optional<Codec::Kind> kind = codec_kind(name);
    if (!kind) unsupported(array, "codec", name);
    if (Codec{*kind}.is_typed()) return add_typed_filter(array, {*kind}, name, settings);
    Codec& codec = array.codecs.emplace_back(Codec{*kind});
    codec.element_size =
        whole_number<std::uint16_t>(array, settings.value("elementsize", json(4)), "elementsize");
    const json location = settings.value("location", json());
    codec.checksum_first = location.is_null() ? kind != Codec::crc32c : location == "start";
}

/// Chunks lie in nested folders from OME-Zarr 0.2 on, whether or not the array says so.
bool has_nested_chunks(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name[0] == '.' || name.find_first_not_of("0123456789.") != std::string::npos) continue;
        return name.find('.') == std::string::npos;
    }
    return false;
}

/// The bits of the nearest float16.
std::uint16_t half_bits(float value) {
    const std::span<const float> positive(float16_values().data(), 0x7c01);
    if (std::isnan(value)) return 0x7e00;
    auto nearest = std::ranges::lower_bound(positive, std::abs(value));
    if (nearest != positive.begin() && std::abs(value) - nearest[-1] < *nearest - std::abs(value)) --nearest;
    return (nearest - positive.begin()) | (std::signbit(value) ? 0x8000 : 0);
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
    visit_type(array.is_half ? PixelType::float32 : array.type, [&]<class T>(T fill) {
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
        if (!array.is_half) return;
        const std::uint16_t bits = half_bits(static_cast<float>(fill));
        std::memcpy(array.fill.data(), &bits, sizeof bits);
    });
}

void read_version_2(const json& document, ZarrArray& array) {
    array.chunk = whole_numbers(array, document, "chunks");
    const std::string dtype =
        document.at("dtype").is_string() ? document["dtype"].get<std::string>() : "record";
    set_type(array, name_of_dtype(dtype));
    array.big_endian = dtype.starts_with('>');
    if (document.value("order", "C") == "F") std::ranges::reverse(array.order);
    const json separator = document.value("dimension_separator", json());
    if (separator == "/" || (separator.is_null() && has_nested_chunks(array.folder)))
        array.key_separator = '/';
    for (const json& filter : document.value("filters", json())) add_codec(array, filter.at("id"), filter);
    const json compressor = document.value("compressor", json());
    if (!compressor.is_null()) add_codec(array, compressor.at("id"), compressor);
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
            array.index_codecs.push_back({Codec::crc32c});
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
            // The order is that of whatever the last filter gives.
            const bool is_filtered = !array.codecs.empty() && array.codecs.back().is_typed();
            (is_filtered ? array.codecs.back().stored.big_endian : array.big_endian) =
                settings.value("endian", "little") == "big";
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
            add_codec(array, name, settings);
        }
    }
}

void read_version_3(const json& document, ZarrArray& array) {
    set_type(array, name_of(document.at("data_type")));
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
    if (product(array.chunk) * widest_bytes(array.codecs, size_of(array.type)) > 0x1p31 ||
        product(array.shard) > 0x1p26) {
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

bool ZarrNode::is_consolidated() const {
    return is_file(folder / ".zmetadata") || !document.value("consolidated_metadata", json()).is_null();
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

std::map<std::string, std::string> zarr_group_documents(const json& attributes, int version) {
    if (version == 2) return {{".zattrs", attributes.dump(2)}, {".zgroup", R"({"zarr_format": 2})"}};
    return {
        {"zarr.json", json{{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}}.dump(2)}};
}

}  // namespace volfilter::io
