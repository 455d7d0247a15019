#include "volfilter/results.hpp"

namespace volfilter {

void ResultKind<std::vector<double>>::describe(const std::vector<double>& value, Report& report) {
    const bool is_one = value.size() == 1;
    report.columns = is_one ? std::vector{report.name} : std::vector<std::string>{"channel", report.name};
    for (const double number : value) {
        const auto channel = static_cast<double>(report.rows.size());
        report.rows.push_back(is_one ? std::vector{number} : std::vector{channel, number});
    }
}

void ResultKind<Affine>::describe(const Affine& value, Report& report) {
    report.arrays = {{"matrix", PixelType::float64, {3, 4}, value.data()}};
}

void ResultKind<Mesh>::describe(const Mesh& value, Report& report) {
    report.arrays = {
        {"vertices", PixelType::float32, {std::ssize(value.vertices), 3}, value.vertices.data()},
        {"triangles", PixelType::uint32, {std::ssize(value.triangles), 3}, value.triangles.data()},
        {"labels", PixelType::uint32, {std::ssize(value.labels)}, value.labels.data()}};
}

}  // namespace volfilter
