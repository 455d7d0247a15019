#include <limits>

#include "c/handles.hpp"

namespace volfilter::c {
namespace {

/// Null if there is none.
const Report::Array* array_of(const volfilter_report* report, size_t array) {
    return array < volfilter_report_array_count(report) ? &report->report.arrays[array] : nullptr;
}

}  // namespace
}  // namespace volfilter::c

void volfilter_report_free(volfilter_report* first) {
    for (std::unique_ptr<volfilter_report> rest(first); rest;)
        rest = std::move(rest->next);  // not by recursion
}

const volfilter_report* volfilter_report_next(const volfilter_report* report) {
    return report != nullptr ? report->next.get() : nullptr;
}

const char* volfilter_report_step(const volfilter_report* report) {
    return report != nullptr ? report->report.step.c_str() : nullptr;
}

size_t volfilter_report_column_count(const volfilter_report* report) {
    return report != nullptr ? report->report.columns.size() : 0;
}

const char* volfilter_report_column_name(const volfilter_report* report, size_t column) {
    return column < volfilter_report_column_count(report) ? report->report.columns[column].c_str() : nullptr;
}

size_t volfilter_report_row_count(const volfilter_report* report) {
    return report != nullptr ? report->report.rows.size() : 0;
}

double volfilter_report_value(const volfilter_report* report, size_t row, size_t column) {
    const bool inside = row < volfilter_report_row_count(report) && column < report->report.rows[row].size();
    return inside ? report->report.rows[row][column] : std::numeric_limits<double>::quiet_NaN();
}

const char* volfilter_report_digits(const volfilter_report* report, size_t row, size_t column) {
    if (report == nullptr) return nullptr;
    const auto found = report->report.digits.find({row, column});
    return found != report->report.digits.end() ? found->second.c_str() : nullptr;
}

const char* volfilter_report_text(const volfilter_report* report, size_t row, size_t column) {
    if (report == nullptr) return nullptr;
    const auto found = report->report.texts.find({row, column});
    return found != report->report.texts.end() ? found->second.c_str() : nullptr;
}

int volfilter_report_continues(const volfilter_report* report) {
    return report != nullptr && report->report.continues;
}

const char* volfilter_report_name(const volfilter_report* report) {
    return report != nullptr ? report->report.name.c_str() : nullptr;
}

const char* volfilter_report_kind(const volfilter_report* report) {
    return report != nullptr ? report->report.kind.c_str() : nullptr;
}

size_t volfilter_report_array_count(const volfilter_report* report) {
    return report != nullptr ? report->report.arrays.size() : 0;
}

const char* volfilter_report_array_name(const volfilter_report* report, size_t array) {
    const auto* own = volfilter::c::array_of(report, array);
    return own != nullptr ? own->name.c_str() : nullptr;
}

volfilter_type volfilter_report_array_type(const volfilter_report* report, size_t array) {
    const auto* own = volfilter::c::array_of(report, array);
    return own != nullptr ? static_cast<volfilter_type>(own->type) : -1;
}

int64_t volfilter_report_array_size(const volfilter_report* report, size_t array, size_t axis) {
    const auto* own = volfilter::c::array_of(report, array);
    return own != nullptr && axis < own->shape.size() ? own->shape[axis] : -1;
}

const void* volfilter_report_array_data(const volfilter_report* report, size_t array) {
    const auto* own = volfilter::c::array_of(report, array);
    return own != nullptr ? own->data : nullptr;
}
