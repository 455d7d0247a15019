#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "filters/transforms/itk_transforms.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

/// Statements "Name = value;" follow the first line. Comments run from % or # to the end of their line.
std::vector<std::pair<std::string, std::string>> xfm_statements(std::string_view content,
                                                                const std::string& path) {
    std::string kept;
    bool in_comment = true;
    for (const char c : content) {
        in_comment = c != '\n' && c != '\r' && (in_comment || c == '%' || c == '#');
        kept += in_comment ? ' ' : c;
    }
    std::vector<std::string_view> parts = text::split(kept, ';');
    if (!text::trim(parts.back()).empty()) throw FileError(fmt::format("{} is cut short", path));
    parts.pop_back();
    std::vector<std::pair<std::string, std::string>> statements;
    for (const std::string_view part : parts) {
        const std::size_t equals = part.find('=');
        statements.emplace_back(text::lower(text::trim(part.substr(0, equals))),
                                text::trim(part.substr(equals + 1)));
    }
    return statements;
}

Affine xfm_matrix(std::string_view value, bool inverts, const std::string& path) {
    const std::vector<std::string_view> words = text::words(value);
    Affine affine{};
    for (std::size_t i = 0; i < 12; ++i)
        affine[i / 4][i % 4] = words.size() == 12 ? text::to_number(words[i]).value_or(NAN) : NAN;
    const std::optional<Affine> inverted = inverse(affine);
    if (!inverted)
        throw FileError(fmt::format("{} is damaged: a Linear_Transform is no matrix of 12 numbers", path));
    return inverts ? *inverted : affine;
}

ItkTransform xfm_grid(const std::filesystem::path& name, const std::string& path) {
    if (name.is_absolute() || std::ranges::count(name, "..") > 0)
        throw FileError(
            fmt::format("{} names a grid outside its own folder; put the two side by side", path));
    const std::filesystem::path grid = std::filesystem::absolute(path).parent_path() / name;
    std::error_code ignored;
    if (!is_regular_file(grid, ignored))
        throw FileError(fmt::format("the grid that {} names as its Displacement_Volume is missing", path));
    return {.kind = "grid", .grid = grid};
}

}  // namespace

std::vector<ItkTransform> minc_transforms(std::string_view content, const std::string& path) {
    std::vector<ItkTransform> all;
    std::string type;
    bool inverts = false;
    for (const auto& [name, value] : xfm_statements(content, path)) {
        if (name == "transform_type" && type.empty()) {
            type = text::lower(value);
            inverts = false;
        } else if (name == "invert_flag") {
            inverts = text::lower(value) == "true";
        } else if (name == "linear_transform" && type == "linear") {
            all.push_back(as_itk_transform(xfm_matrix(value, inverts, path)));
            type.clear();
        } else if (name == "displacement_volume" && type == "grid_transform" && !inverts) {
            all.push_back(xfm_grid(value, path));
            type.clear();
        } else {
            throw FileError(
                fmt::format("{} is damaged, or holds an inverted grid or a thin-plate spline; make it a "
                            "plain grid with xfm2def",
                            path));
        }
    }
    if (!type.empty() || all.empty()) throw FileError(fmt::format("{} is cut short", path));
    std::ranges::reverse(all);
    return all;
}

}  // namespace volfilter
