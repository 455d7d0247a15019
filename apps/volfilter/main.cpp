#include <fmt/core.h>

#include "command_line.hpp"
#include "completion.hpp"
#include "console.hpp"
#include "devices.hpp"
#include "entry.hpp"
#include "info.hpp"
#include "interrupts.hpp"
#include "man_page.hpp"
#include "prepare.hpp"
#include "run.hpp"
#include "steps.hpp"
#include "trials.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/version.hpp"

namespace volfilter::command {
namespace {

void require_words(const CommandLine& line, std::size_t count, std::string_view usage) {
    if (line.words.size() != count || line.output)
        throw ArgumentError(fmt::format("usage: volfilter {}", usage));
}

void dispatch(CommandLine line) {
    if (line.help) return fmt::print("{}", *line.help);
    if (line.version) return fmt::print("volfilter {}\n", version());
    if (line.words.empty()) throw ArgumentError("name an input and its steps; see 'volfilter --help'");

    const std::string first = line.words.front();
    const auto take = [&](const char* flag) { return std::erase(line.words, flag) > 0; };
    if (first == "info") {
        const bool as_json = take("--json");
        require_words(line, 2, "info INPUT [--json]");
        Console console(line.quiet);
        line.read.on_warning = std::bind_front(&Console::warn, &console);
        print_info(line.words[1], line.read, as_json);
    } else if (first == "list") {
        const auto print = take("--json")       ? print_list_as_json
                           : take("--markdown") ? print_list_as_markdown
                           : take("--man")      ? print_man_page
                                                : print_list;
        require_words(line, 1, "list [--json | --markdown | --man]");
        print(catalogue());
    } else if (first == "help") {
        require_words(line, 2, "help STEP");
        print_help(catalogue().find(line.words[1]));
    } else if (first == "devices") {
        const bool as_json = take("--json");
        const bool checks = take("--check");
        require_words(line, 1, "devices [--check] [--json]");
        Console console(line.quiet);
        heed_interrupts();
        try_devices_apart(console);
        print_devices(as_json, checks);
    } else if (first == "prepare") {
        prepare_cache(std::move(line));
    } else {
        run_steps(std::move(line));
    }
}

int fail(const char* message, int status) {
    if (may_tell_failure()) std::fputs(("volfilter: " + harmless(message) + '\n').c_str(), stderr);
    return status;
}

}  // namespace
}  // namespace volfilter::command

int volfilter_main(int argc, char** argv) {
    using namespace volfilter::command;
    try {
        if (argc > 1 && argv[1] == std::string_view("--complete")) {
            print_completions({argv + 2, argv + argc}, volfilter::catalogue());
        } else if (argc > 1 && argv[1] == trial_flag) {
            run_trial({argv + 2, argv + argc});
        } else {
            dispatch(parse_command_line(argc, argv));
        }
    } catch (const volfilter::ArgumentError& error) {
        return fail(error.what(), 2);
    } catch (const std::bad_alloc&) {
        return fail("the host is out of memory; give a smaller --memory", 1);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0
                                                                : fail("cannot write to standard output", 1);
}
