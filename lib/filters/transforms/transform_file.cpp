#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "filters/transforms/itk_transforms.hpp"
#include "filters/transforms/mapping.hpp"
#include "itk/module.hpp"
#include "platform/file.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {
namespace {

/// Empty for HDF5, which is left to ITK.
std::optional<std::string> content_of_transform(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return read_small_file(path, 16 << 20);
    std::string start(4, '\0');
    File::open(path).read(std::as_writable_bytes(std::span(start)));
    if (start == "\x89HDF") return std::nullopt;
    return read_small_file(path, std::size_t{2} << 30);
}

/// Takes numbers from the front of a MATLAB 4 file, which is what ITK's .mat files are.
class MatlabReader {
public:
    MatlabReader(std::string_view bytes, const std::string& path) : bytes_(bytes), path_(path) {}

    /// Each transform is a vector named for its kind, and then one of its fixed parameters.
    std::vector<ItkTransform> transforms() {
        std::vector<ItkTransform> all;
        while (!bytes_.empty()) {
            ItkTransform& transform = all.emplace_back();
            transform.kind = read_vector(transform.parameters);
            read_vector(transform.fixed);
        }
        return all;
    }

private:
    /// Returns its name.
    std::string read_vector(std::vector<double>& values) {
        // The type's digits say: 1000 for big-endian, and 10 for floats rather than doubles.
        big_endian_ = bytes_.starts_with(std::string_view("\0\0\3", 3));
        const std::uint64_t type = word(4) - (big_endian_ ? 1000 : 0);
        if (type != 0 && type != 10) {
            throw FileError(fmt::format(
                "{} is neither an ITK transform (.tfm, .txt, .mat, .h5 or .xfm) nor a 4x4 matrix as text",
                path_));
        }
        const std::uint64_t rows = word(4);
        const std::uint64_t count = rows * word(4);
        take(4);  // whether there are imaginary parts
        const std::string_view name = take(word(4));
        for (std::uint64_t i = 0; i < count; ++i) {
            values.push_back(type == 0 ? std::bit_cast<double>(word(8))
                                       : std::bit_cast<float>(static_cast<std::uint32_t>(word(4))));
        }
        return std::string(name.substr(0, name.find('\0')));
    }

    std::string_view take(std::size_t count) {
        if (count > bytes_.size()) throw FileError(fmt::format("{} is cut short", path_));
        const std::string_view taken = bytes_.substr(0, count);
        bytes_.remove_prefix(count);
        return taken;
    }

    std::uint64_t word(std::size_t size) {
        const std::string_view bytes = take(size);
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < size; ++i)
            value = value << 8 | static_cast<unsigned char>(bytes[big_endian_ ? i : size - 1 - i]);
        return value;
    }

    std::string_view bytes_;
    const std::string& path_;
    bool big_endian_ = false;
};

struct TextLine {
    std::size_t number;
    std::string_view text;
};

/// Without comments and blank lines.
std::vector<TextLine> lines_of(std::string_view content) {
    std::vector<TextLine> lines;
    std::size_t number = 0;
    for (const std::string_view line :
         text::split(content, content.find('\n') == std::string_view::npos ? '\r' : '\n')) {
        ++number;
        const std::string_view kept = text::trim(line.substr(0, line.find('#')));
        if (!kept.empty()) lines.push_back({number, kept});
    }
    return lines;
}

std::vector<double> numbers_of(const TextLine& line, const std::string& path) {
    std::string spaced(line.text);
    std::ranges::replace(spaced, ',', ' ');
    std::vector<double> numbers;
    for (const std::string_view word : text::words(spaced)) {
        const std::optional<double> number = text::to_number(word);
        if (!number || !std::isfinite(*number))
            throw FileError(
                fmt::format("{}, line {}: a transform has only finite numbers here", path, line.number));
        numbers.push_back(*number);
    }
    return numbers;
}

std::vector<ItkTransform> itk_text_transforms(const std::vector<TextLine>& lines, const std::string& path) {
    std::vector<ItkTransform> all;
    for (const TextLine& line : lines) {
        const std::size_t colon = line.text.find(':');
        const std::string key =
            colon == std::string_view::npos ? "" : text::lower(text::trim(line.text.substr(0, colon)));
        const TextLine value{line.number, text::trim(line.text.substr(colon + 1))};
        if (key == "transform") {
            all.push_back({std::string(value.text)});
        } else if (!all.empty() && (key == "parameters" || key == "fixedparameters")) {
            (key == "parameters" ? all.back().parameters : all.back().fixed) = numbers_of(value, path);
        } else {
            throw FileError(fmt::format(
                "{}, line {}: an ITK transform has only Transform, Parameters and FixedParameters", path,
                line.number));
        }
    }
    return all;
}

Affine bare_matrix(const std::vector<TextLine>& lines, const std::string& path) {
    std::vector<double> numbers;
    for (const TextLine& line : lines) {
        const std::vector<double> row = numbers_of(line, path);
        numbers.insert(numbers.end(), row.begin(), row.end());
    }
    if (numbers.size() != 16)
        throw FileError(fmt::format("{} holds {} numbers, and a 4x4 matrix has 16", path, numbers.size()));
    Affine affine{};
    for (std::size_t i = 0; i < 12; ++i) affine[i / 4][i % 4] = numbers[i];
    for (std::size_t i = 12; i < 16; ++i) {
        if (std::abs(numbers[i] - (i == 15 ? 1 : 0)) > 1e-6)
            throw FileError(
                fmt::format("{}: the last row of the matrix must be 0 0 0 1; is it transposed?", path));
    }
    return affine;
}

/// The transforms of a file that are to be applied, the last one first.
std::vector<ItkTransform> members_of(std::vector<ItkTransform> all, const std::string& path) {
    const bool is_composite = !all.empty() && text::lower(all[0].kind).starts_with("compositetransform_");
    if (is_composite) all.erase(all.begin());
    if (all.empty()) {
        throw FileError(fmt::format(
            "{} holds no transform; ITK saves the parts of a composite only as .tfm or .h5", path));
    }
    if (!is_composite && all.size() > 1) {
        throw FileError(fmt::format("{} holds {} transforms and no CompositeTransform that joins them", path,
                                    all.size()));
    }
    return all;
}

/// Turns those of the common linear kinds into matrices. If that is all of them, gives what they do together.
std::optional<Affine> join_linear(std::vector<ItkTransform>& members, const std::string& path) {
    Affine all = Geometry{}.affine;
    bool is_all = !members.empty();
    for (ItkTransform& member : members) {
        const std::optional<Affine> one = affine_of(member, path);
        is_all = is_all && one;
        if (!one) continue;
        all = product(all, *one);
        member = as_itk_transform(*one);
    }
    return is_all ? std::optional(all) : std::nullopt;
}

/// Has ITK read `members`, of which the last is applied first; or, if there are none, the HDF5 file.
void load_with_itk(detail::Mapping& mapping, const std::vector<ItkTransform>& members) {
    using itk_module::Part;
    const std::string failure = "cannot read the transform " + mapping.path;
    for (const ItkTransform& member : members) {
        if (member.grid.empty()) continue;
        // The module would not notice that one in netCDF is cut short.
        std::array<std::byte, 1> first{};
        File::open(mapping.files.emplace_back(member.grid)).read(first);
        if (first[0] != std::byte{0x89})
            throw FileError(failure + ": its grid " + member.grid +
                            " is not MINC 2; volfilter can convert it");
    }
    itk_module::Module module(failure);
    module.put(itk_module::Request::load_transform,
               members.empty() ? std::filesystem::absolute(mapping.path).string() : "", members.size());
    for (const ItkTransform& member : members) module.put(member);
    module.await_answer();
    bool is_flat = true;
    for (auto count = module.get<std::size_t>(); count > 0; --count) {
        const auto part = module.get<Part>();
        is_flat = is_flat && part.dimensions == 2;
        if (part.kind == Part::Kind::matrix) {
            mapping.links.push_back({part.affine});
            mapping.linear = product(part.affine, mapping.linear);
            continue;
        }
        Volume vectors({.extent = part.extent, .type = PixelType::float32, .channels = part.dimensions});
        module.receive({vectors.mutable_frame(0).data, vectors.info().bytes()});
        mapping.links.push_back({part.affine, vectors, static_cast<int>(part.order)});
    }
    if (members.empty()) mapping.is_flat = is_flat;
}

}  // namespace

bool transforms::is_transform_file(const std::string& path) {
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path, ignored);
    const std::string ending = text::lower(std::filesystem::path(path).extension().string());
    if (is_directory(status) || ending == ".mnc" || ending == ".mnc2") return false;
    for (const char* own : {".tfm", ".txt", ".mat", ".xfm", ".h5", ".hdf5"}) {
        if (ending == own) return true;
    }
    // A look at a pipe would use up its first bytes.
    if (!is_regular_file(status)) return exists(status);
    std::string start(1024, '\0');
    start.resize(File::open(path).read(std::as_writable_bytes(std::span(start))));
    if (start.starts_with("\x89HDF") || start.starts_with("MNI Transform File")) return true;
    if (start.starts_with("# vtk")) return false;
    // In a MATLAB file, the name of the first kind follows five words.
    if (start.find('\0') != std::string::npos)
        return start.size() > 20 && start.substr(20, start.find('\0', 20) - 20).find("Transform") < 40;
    const std::vector<TextLine> lines =
        lines_of(std::string_view(start).substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    return lines.empty() || text::lower(lines[0].text).starts_with("transform:") ||
           std::string_view("+-.0123456789").find(lines[0].text[0]) != std::string_view::npos;
}

// Text and .mat files are parsed here, and not by ITK. Nearly all hold one matrix, for which starting ITK
// would take longer than the rest of a small run; and ITK takes one that is cut short for whole.
Transform::Matrix Transform::Matrix::read(const std::string& path) {
    detail::Mapping mapping{.convention = Convention::itk, .path = path, .word = path, .files = {path}};
    std::vector<ItkTransform> members;
    if (const std::optional<std::string> bytes = content_of_transform(path)) {
        const std::string_view content =
            std::string_view(*bytes).substr(bytes->starts_with("\xEF\xBB\xBF") ? 3 : 0);
        // ANTs and FSL both say .mat, for a binary file and for text, so the contents decide.
        if (content.find('\0') != std::string::npos) {
            members = members_of(MatlabReader(content, path).transforms(), path);
        } else if (content.starts_with("MNI Transform File")) {
            members = minc_transforms(content, path);
            // MINC's own tools lead from the input to the result, and ITK the other way.
            if (content.find("%ITK-XFM") == std::string::npos) mapping.convention.reset();
            mapping.is_minc = true;
        } else if (const auto lines = lines_of(content);
                   !lines.empty() && lines[0].text.find(':') != std::string::npos) {
            members = members_of(itk_text_transforms(lines, path), path);
        } else {
            members = {as_itk_transform(bare_matrix(lines, path))};
            mapping.convention.reset();
        }
    }
    mapping.is_flat = std::ranges::all_of(
        members, [](const ItkTransform& one) { return one.kind.find("_2_2") != std::string::npos; });
    if (const std::optional<Affine> joined = join_linear(members, path)) {
        mapping.linear = *joined;
    } else {
        load_with_itk(mapping, members);
    }
    if (std::ranges::all_of(mapping.links, &transforms::Link::is_matrix)) mapping.links.clear();
    return Matrix(std::make_shared<const detail::Mapping>(std::move(mapping)));
}

}  // namespace volfilter
