#include "steps.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace volfilter::command {
namespace {

using Role = Parameter::Role;

std::string wrapped(std::string_view paragraph, std::size_t width) {
    std::string lines;
    std::size_t column = 0;
    for (const std::string_view word : text::words(paragraph)) {
        const bool breaks = column > 0 && column + 1 + word.size() > width;
        if (column > 0) lines += breaks ? '\n' : ' ';
        column = (breaks || column == 0 ? 0 : column + 1) + word.size();
        lines += word;
    }
    return lines;
}

std::string escaped_for_markdown(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '|' || c == '*' || c == '<') result += '\\';
        result += c;
    }
    return result;
}

/// What a step does to the meaning of its input, as docs/meaning.md calls it.
struct EffectWords {
    explicit EffectWords(const Effect& effect)
        : values(detail::write_choice(static_cast<std::size_t>(effect.values),
                                      "unstated|untouched|picked|averaged|sampled|derived|computed")),
          anatomy(detail::write_choice(static_cast<std::size_t>(effect.anatomy), "unstated|stays|moves")) {}

    std::string sentence() const {
        return fmt::format("Values are {}, and the anatomy {}.", values, anatomy);
    }

    std::string values;
    std::string anatomy;
};

}  // namespace

std::string label(const Parameter& parameter) {
    if (parameter.role == Role::option) return "--" + parameter.name;
    std::string name = parameter.name;
    for (char& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return name;
}

std::string synopsis(const StepInfo& step) {
    std::string line = step.name;
    for (const Parameter& parameter : step.parameters) {
        if (parameter.role == Role::argument) line += " " + label(parameter);
        if (parameter.role == Role::optional_argument) line += " [" + label(parameter) + "]";
    }
    return line;
}

std::string values(const Parameter& parameter) {
    if (parameter.is_flag()) return "flag";
    std::string line = parameter.type;
    if (parameter.range)
        line += fmt::format(" from {} to {}", parameter.range->first, parameter.range->second);
    if (!parameter.default_words.empty())
        line += fmt::format(", default {}", fmt::join(parameter.default_words, " "));
    return line;
}

void print_list(const Catalogue& catalogue) {
    std::string_view family;
    for (const StepInfo* step : catalogue.steps) {
        if (std::exchange(family, step->family) != step->family) fmt::print("{}\n", family);
        fmt::print("  {:<22} {}\n", synopsis(*step), step->summary);
    }
}

void print_list_as_json(const Catalogue& catalogue) {
    auto list = nlohmann::ordered_json::array();
    for (const StepInfo* step : catalogue.steps) {
        auto parameters = nlohmann::ordered_json::array();
        for (const Parameter& parameter : step->parameters) {
            nlohmann::ordered_json entry{{"name", parameter.name},
                                         {"positional", parameter.role != Role::option},
                                         {"required", parameter.role == Role::argument},
                                         {"type", parameter.type},
                                         {"default", parameter.default_words},
                                         {"help", parameter.help}};
            if (parameter.range) entry["range"] = *parameter.range;
            parameters.push_back(entry);
        }
        auto results = nlohmann::ordered_json::array();
        for (const auto& [name, kind, help] : step->results)
            results.push_back({{"name", name}, {"kind", kind}, {"help", help}});
        const EffectWords effect(step->effect);
        list.push_back({{"name", step->name},
                        {"family", step->family},
                        {"summary", step->summary},
                        {"definition", step->definition},
                        {"example", step->example},
                        {"effect", {{"values", effect.values}, {"anatomy", effect.anatomy}}},
                        {"parameters", parameters},
                        {"results", results}});
    }
    fmt::print("{}\n", list.dump(2));
}

void print_list_as_markdown(const Catalogue& catalogue) {
    fmt::print(
        "# Steps\n\nThis page is the output of `volfilter list --markdown`. The pictures show a slice of the "
        "phantom before and\n"
        "after each example; results that are not `uint8` are shown over their own range. "
        "`scripts/reference.py` makes both.\n[What voxels mean](meaning.md#what-a-step-does) explains the "
        "sentence on values and anatomy that ends each definition.\n");
    std::string_view family;
    for (const StepInfo* step : catalogue.steps) {
        if (std::exchange(family, step->family) != step->family) fmt::print("\n## {}\n", family);
        fmt::print(
            "\n### `{}`\n\n{}\n\n    {}\n\n![before](gallery/phantom.png) ![after](gallery/{}.png)\n\n| "
            "Parameter | Takes | Meaning |\n|---|---|---|\n",
            synopsis(*step),
            wrapped(escaped_for_markdown(step->summary + ". " + step->definition + " " +
                                         EffectWords(step->effect).sentence()),
                    120),
            step->example, step->name);
        for (const Parameter& parameter : step->parameters) {
            fmt::print("| `{}` | {} | {} |\n", label(parameter), escaped_for_markdown(values(parameter)),
                       escaped_for_markdown(parameter.help));
        }
    }
}

void print_help(const StepInfo& step) {
    fmt::print("{}: {}\n\n{}\n\n", synopsis(step), step.summary,
               wrapped(step.definition + " " + EffectWords(step.effect).sentence(), 80));
    for (const Parameter& parameter : step.parameters) {
        fmt::print("  {:<12} {}\n  {:<12} ({})\n", label(parameter), parameter.help, "", values(parameter));
    }
    fmt::print("\nExample: volfilter in.nii.gz {} -o out.nii.gz\n", step.example);
}

}  // namespace volfilter::command
