#include "volfilter/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/mesh_format.hpp"
#include "core/text.hpp"

namespace volfilter {

std::size_t detail::read_choice(std::string_view text, std::string_view choices) {
    const std::vector<std::string_view> names = text::split(choices, '|');
    const auto found = std::find(names.begin(), names.end(), text::lower(text));
    if (found == names.end()) {
        throw ArgumentError(fmt::format("'{}' is none of {}{}", text, choices,
                                        text::suggestion(text, {names.begin(), names.end()})));
    }
    return found - names.begin();
}

std::string detail::write_choice(std::size_t place, std::string_view choices) {
    return std::string(text::split(choices, '|').at(place));
}

void ValueText<int>::read(int& value, std::string_view text, const Catalogue& /*from*/) {
    const std::optional<std::int64_t> number = text::to_integer(text);
    if (!number || !std::in_range<int>(*number))
        throw ArgumentError(fmt::format("'{}' is not an integer of 32 bits", text));
    value = static_cast<int>(*number);
}
std::vector<std::string> ValueText<int>::write(const int& value) {
    return {std::to_string(value)};
}

void ValueText<bool>::read(bool& value, std::string_view text, const Catalogue& /*from*/) {
    if (text != "true" && text != "false")
        throw ArgumentError(fmt::format("'{}' is neither true nor false", text));
    value = text == "true";
}
std::vector<std::string> ValueText<bool>::write(const bool& value) {
    return {value ? "true" : "false"};
}

void ValueText<double>::read(double& value, std::string_view text, const Catalogue& /*from*/) {
    const std::optional<double> number = text::to_number(text);
    if (!number) {
        throw ArgumentError(
            fmt::format("'{}' is not a number{}", text,
                        text.find(',') == std::string_view::npos ? "" : "; decimals take a point"));
    }
    if (const long double whole = text::to_exact_number(text).value();
        std::isfinite(whole) && whole != *number)
        throw ArgumentError(
            fmt::format("{} would be rounded to {:.0f}, since this number is a double", text, *number));
    value = *number;
}
std::vector<std::string> ValueText<double>::write(const double& value) {
    return {fmt::format("{}", value)};
}

void ValueText<std::string>::read(std::string& value, std::string_view text, const Catalogue& /*from*/) {
    value = text;
}
std::vector<std::string> ValueText<std::string>::write(const std::string& value) {
    return {value};
}

void ValueText<Length>::read(Length& value, std::string_view text, const Catalogue& /*from*/) {
    value = Length::parse(text);
}
std::vector<std::string> ValueText<Length>::write(const Length& value) {
    return {to_string(value)};
}

void ValueText<Content>::read(Content& value, std::string_view text, const Catalogue& /*from*/) {
    value = parse_content(text);
}
std::vector<std::string> ValueText<Content>::write(const Content& value) {
    return {std::string(to_string(value))};
}

const StepInfo& Catalogue::find(std::string_view name) const {
    std::vector<std::string> names;
    for (const StepInfo* step : steps) {
        if (step->name == text::lower(name)) return *step;
        names.push_back(step->name);
    }
    const bool names_a_file = name.find_first_of("./") != std::string_view::npos && !text::to_number(name);
    const std::string nearest = mesh_format_of(name) ? "; " + how_to_write_mesh(name)
                                : names_a_file       ? "; an output's name follows -o"
                                                     : text::suggestion(name, names);
    throw ArgumentError(fmt::format("there is no step '{}'{}", name,
                                    nearest.empty() ? "; 'volfilter list' shows them all" : nearest));
}

void StepInfo::set(void* filter, const Parameter& parameter, std::string_view word,
                   const Catalogue& from) const {
    try {
        parameter.set(filter, word, from);
    } catch (const ArgumentError& error) {
        throw ArgumentError(error.what(), {name, parameter.name, std::string(word), error.facts().remedy});
    }
}

Step::Step(const StepInfo& info, std::shared_ptr<const void> filter)
    : info_(&info), filter_(std::move(filter)) {
    for (const Parameter& parameter : info.parameters) {
        if (!parameter.range) continue;
        const auto [least, most] = *parameter.range;
        for (const std::string& word : parameter.get(filter_.get())) {
            const double value = text::to_number(word).value_or(least);
            if (!(value >= least && value <= most)) {
                throw ArgumentError(
                    fmt::format("{} must be from {} to {}, not {}", parameter.name, least, most, word),
                    {info.name, parameter.name, word});
            }
        }
    }
}

std::vector<std::string> Step::words() const {
    std::vector<std::string> words{info_->name};
    for (const Parameter& parameter : info_->parameters) {
        const std::vector<std::string> values = parameter.get(filter_.get());
        if (parameter.role != Parameter::Role::option) {
            words.insert(words.end(), values.begin(), values.end());
        } else if (values != parameter.default_words) {
            for (const std::string& value : values) {
                words.push_back("--" + parameter.name);
                if (parameter.word_count > 1) {
                    for (const std::string_view word : text::words(value)) words.emplace_back(word);
                } else if (!parameter.is_flag() || value != "true") {
                    words.back() += "=" + value;
                }
            }
        }
    }
    return words;
}

}  // namespace volfilter
