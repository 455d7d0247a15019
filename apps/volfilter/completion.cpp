#include "completion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "command_line.hpp"
#include "core/text.hpp"

namespace volfilter::command {
namespace {

using Words = std::vector<std::string>;

/// The words of a type such as "number|low..high|otsu" that are typed as they stand.
Words choices_in(std::string_view type) {
    static const Words kinds{"number", "integer", "volume", "file", "length", "text"};
    Words choices;
    if (type.find('|') == std::string_view::npos) return choices;
    for (const std::string_view part : text::split(type, '|')) {
        const bool plain =
            part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
        if (plain && std::ranges::count(kinds, part) == 0) choices.emplace_back(part);
    }
    return choices;
}

/// Follows a line, however wrong, to know what its next word may be.
class Follower {
public:
    explicit Follower(const Catalogue& catalogue) : catalogue_(catalogue) {}

    void take(const std::string& word) {
        if (const GlobalOption* option = global_named(word)) {
            if (!option->value.empty()) awaited_.push_front(option->value);
        } else if (!awaited_.empty()) {
            const bool is_whole_range =
                awaited_.front() == "low high" && word.find("..") != std::string::npos;
            is_whole_range ? awaited_.clear() : awaited_.pop_front();
        } else if (word.starts_with("--")) {
            take_step_option(word);
        } else if (first_.empty()) {
            first_ = word;
        } else {
            take_step(word);
        }
    }

    Words candidates(const std::string& typed) const {
        if (!awaited_.empty()) return choices_in(awaited_.front());
        if (typed.starts_with('-')) return option_names();
        if (first_.empty())
            return names_a_file(typed) ? Words{} : Words{"info", "devices", "list", "help", "prepare"};
        Words names;
        if (is_query() || (first_ == "help" && step_ != nullptr)) return names;
        for (const StepInfo* step : catalogue_.steps) names.push_back(step->name);
        return names;
    }

private:
    bool is_query() const { return first_ == "info" || first_ == "devices" || first_ == "list"; }

    /// Whether some file's name begins so.
    static bool names_a_file(const std::string& typed) {
        std::error_code ignored;
        for (const auto& entry : std::filesystem::directory_iterator(".", ignored)) {
            if (entry.path().filename().string().starts_with(typed)) return true;
        }
        return false;
    }

    const GlobalOption* global_named(const std::string& word) const {
        for (const GlobalOption& option : globals_) {
            if (std::ranges::count(option.names, word) > 0) return &option;
        }
        return nullptr;
    }

    void take_step(const std::string& word) {
        for (const StepInfo* step : catalogue_.steps) {
            if (step->name != text::lower(word)) continue;
            step_ = step;
            for (const Parameter& parameter : step->parameters) {
                if (parameter.role == Parameter::Role::argument && first_ != "help" && first_ != "prepare")
                    awaited_.push_back(parameter.type);
            }
        }
    }

    void take_step_option(const std::string& word) {
        if (step_ == nullptr) return;
        for (const Parameter& parameter : step_->parameters) {
            if ("--" + parameter.name == word && !parameter.is_flag())
                awaited_.assign(parameter.word_count, parameter.type);
        }
    }

    Words option_names() const {
        Words names;
        if (is_query()) names.emplace_back("--json");
        if (first_ == "devices") names.emplace_back("--check");
        if (first_ == "prepare") names.emplace_back("--types");
        for (std::size_t i = 0; step_ != nullptr && i < step_->parameters.size(); ++i) {
            const Parameter& parameter = step_->parameters[i];
            if (parameter.role == Parameter::Role::option) names.push_back("--" + parameter.name);
        }
        for (const GlobalOption& option : globals_)
            names.insert(names.end(), option.names.begin(), option.names.end());
        return names;
    }

    const Catalogue& catalogue_;
    const std::vector<GlobalOption> globals_ = global_options();
    std::string first_;
    const StepInfo* step_ = nullptr;
    /// The types of the values that must come next.
    std::deque<std::string> awaited_;
};

}  // namespace

void print_completions(std::vector<std::string> words, const Catalogue& catalogue) {
    if (words.empty()) words.emplace_back();
    Follower follower(catalogue);
    for (std::size_t i = 0; i + 1 < words.size(); ++i) follower.take(words[i]);
    for (const std::string& candidate : follower.candidates(words.back())) {
        if (candidate.starts_with(words.back())) fmt::print("{}\n", candidate);
    }
}

}  // namespace volfilter::command
