#pragma once

#include <any>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "volfilter/error.hpp"
#include "volfilter/volume.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Something that a step has found, such as a table, a transform or the threshold that it chose.
///
/// Numbers and tables are `columns` and `rows`. Every other kind is a few named arrays, which is all that C
/// and Python have to know of it.
struct Report {
    enum class Style {
        line,         ///< a remark beside the run's real product
        table,        ///< aligned columns
        csv,          ///< `--csv -`
        json_array,   ///< an object for each row
        json_object,  ///< there is one row, whatever the voxels are
        hidden,       ///< it went to a file, or is not text
    };

    /// Packed numbers, with the last axis fastest.
    struct Array {
        std::string name;
        PixelType type;
        std::vector<std::int64_t> shape;
        const void* data;
    };

    std::string step;
    std::vector<std::string> columns;
    std::vector<std::vector<double>> rows;
    /// A long table comes in parts, which keep to the memory budget. All but the last have this set.
    bool continues = false;
    /// How the step was asked to show it. The library itself prints nothing.
    Style style = Style::line;

    /// Which of its step's results it is, and the name of its type.
    std::string name = "table";
    std::string kind = "table";
    /// They point into `value`, which holds a `shared_ptr<const T>`.
    std::vector<Array> arrays{};
    std::any value{};
    /// By row and column, the decimal digits of the whole numbers past 2^53, which `rows` may have rounded.
    std::map<std::pair<std::size_t, std::size_t>, std::string> digits{};
    /// By row and column, the cells that are text, such as a label's name. They are UTF-8, and NaN in `rows`.
    /// A column is text in all of its rows, or in none.
    std::map<std::pair<std::size_t, std::size_t>, std::string> texts{};

    /// The result in its own type. Throws if it has another, or is a table.
    template <class T>
    const T& get() const {
        const auto* held = std::any_cast<std::shared_ptr<const T>>(&value);
        if (held == nullptr)
            throw ArgumentError("the " + name + " of " + step + " is a " + kind + ", and not of that type");
        return **held;
    }
};

/// Triangles in RAS millimetres.
struct Mesh {
    std::vector<std::array<float, 3>> vertices;
    /// Places among the vertices, anticlockwise from outside.
    std::vector<std::array<std::uint32_t, 3>> triangles;
    /// One for each triangle, or none at all.
    std::vector<std::uint32_t> labels;
};

/// How a type of result is called and laid open. Specialise it, and steps can give that type to every
/// language. `describe` fills in the rows or the arrays, which may point into `value`.
template <class T>
struct ResultKind;

/// One for each channel.
template <>
struct ResultKind<std::vector<double>> {
    static constexpr const char* name = "number";
    static void describe(const std::vector<double>& value, Report& report);
};

template <>
struct ResultKind<Affine> {
    static constexpr const char* name = "transform";
    static void describe(const Affine& value, Report& report);
};

template <>
struct ResultKind<Mesh> {
    static constexpr const char* name = "mesh";
    static void describe(const Mesh& value, Report& report);
};

namespace detail {

template <class T>
void describe(const std::string& name, const T& value, Report& report) {
    const auto kept = std::make_shared<const T>(value);
    report.name = name;
    report.kind = ResultKind<T>::name;
    report.value = kept;
    ResultKind<T>::describe(*kept, report);
    if (report.columns.empty()) report.style = Report::Style::hidden;
}

}  // namespace detail
}  // namespace volfilter
#pragma GCC visibility pop
