#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "core/text.hpp"
#include "volfilter/stage.hpp"

namespace volfilter {

/// Reports a value that a step has chosen for each channel, once it has them all.
class ChosenValues {
public:
    ChosenValues(std::string step, std::string name, std::int64_t channels)
        : report_{std::move(step), {std::move(name)}, {}}, channels_(channels) {
        if (channels > 1) report_.columns.insert(report_.columns.begin(), "channel");
    }

    /// A step uses the very number that it reports, so that the user can repeat the run with it.
    static double rounded(double value, int digits) {
        return text::to_number(fmt::format("{:.{}g}", value, digits)).value();
    }

    /// For each channel in turn.
    void add(double value, Messages& messages) {
        const auto channel = static_cast<double>(report_.rows.size());
        report_.rows.push_back(channels_ == 1 ? std::vector{value} : std::vector{channel, value});
        if (std::ssize(report_.rows) == channels_) messages.report(report_);
    }

private:
    Report report_;
    std::int64_t channels_;
};

}  // namespace volfilter
