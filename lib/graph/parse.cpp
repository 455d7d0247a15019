#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {
namespace {

class Parser {
public:
    Parser(const std::vector<std::string>& words, const Catalogue& catalogue)
        : words_(words), catalogue_(catalogue) {}

    bool done() const { return next_ == words_.size(); }

    Step step() {
        if (at_option())
            throw ArgumentError(fmt::format("there is no option {}; see 'volfilter --help'", words_[next_]));
        const StepInfo& info = catalogue_.find(words_[next_++]);
        const std::shared_ptr<void> filter = info.make();
        try {
            for (const Parameter& parameter : info.parameters) argument(info, parameter, filter.get());
            while (at_option()) option(info, filter.get());
            if (at_number()) {
                throw ArgumentError(fmt::format("'{}' is one argument too many; see 'volfilter help {}'",
                                                words_[next_], info.name));
            }
        } catch (const ArgumentError& error) {
            if (!error.facts().step.empty()) throw;
            throw ArgumentError(error.what(), {info.name});
        }
        return {info, filter};
    }

private:
    bool at_number() const {
        if (done()) return false;
        const std::string& word = words_[next_];
        const std::size_t first = word.find_first_not_of("+-.");
        return text::to_number(word) ||
               (first != std::string::npos && word[first] >= '0' && word[first] <= '9');
    }

    bool at_option() const {
        return !done() && words_[next_].size() > 1 && words_[next_][0] == '-' && !at_number();
    }

    bool at_file(const Parameter& parameter) const {
        return parameter.type == "file" && !done() && !at_option() &&
               std::ranges::count(catalogue_.steps, words_[next_], &StepInfo::name) == 0;
    }

    void argument(const StepInfo& info, const Parameter& parameter, void* filter) {
        if (parameter.role == Parameter::Role::argument) {
            if (done())
                throw ArgumentError(fmt::format("its {} ({}) is missing", parameter.name, parameter.type));
            info.set(filter, parameter, words_[next_++], catalogue_);
        } else if (parameter.role == Parameter::Role::optional_argument &&
                   (at_number() || at_file(parameter))) {
            // No step begins with a digit, so this word is meant for the argument, and its faults are told.
            info.set(filter, parameter, words_[next_++], catalogue_);
        }
    }

    const std::string& word_for(const Parameter& option) {
        if (!done()) return words_[next_++];
        throw ArgumentError(fmt::format(
            "--{} needs {} ({})", option.name,
            option.word_count == 1 ? "a value" : fmt::format("{} values", option.word_count), option.type));
    }

    void option(const StepInfo& info, void* filter) {
        const std::string& word = words_[next_++];
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(0, equals);
        std::vector<std::string> names;
        for (const Parameter& parameter : info.parameters) {
            if (parameter.role != Parameter::Role::option) continue;
            if (names.emplace_back("--" + parameter.name) != name) continue;
            std::string value = equals != std::string::npos ? word.substr(equals + 1)
                                : parameter.is_flag()       ? "true"
                                                            : word_for(parameter);
            while (parameter.word_count > 1 && value.find("..") == std::string::npos &&
                   text::words(value).size() < parameter.word_count)
                value += " " + word_for(parameter);
            return info.set(filter, parameter, value, catalogue_);
        }
        const std::string nearest = text::suggestion(name, names);
        throw ArgumentError(
            fmt::format("there is no option {}{}", name,
                        nearest.empty() ? fmt::format("; see 'volfilter help {}'", info.name) : nearest));
    }

    const std::vector<std::string>& words_;
    const Catalogue& catalogue_;
    std::size_t next_ = 0;
};

}  // namespace

Pipeline Pipeline::parse(const std::vector<std::string>& words, const Catalogue& catalogue) {
    std::vector<Step> steps;
    for (Parser parser(words, catalogue); !parser.done() && steps.size() <= max_steps;)
        steps.push_back(parser.step());
    return Pipeline(std::move(steps));
}

}  // namespace volfilter
