#include "prepare.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "console.hpp"
#include "core/text.hpp"
#include "device/context.hpp"
#include "device/programs/disk_cache.hpp"
#include "interrupts.hpp"
#include "platform/system.hpp"
#include "preparing/words.hpp"
#include "trials.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::command {
namespace {

/// Takes `--types LIST` or `--types=LIST` out of the words.
std::vector<PixelType> take_types(std::vector<std::string>& words) {
    constexpr std::string_view joined = "--types=";
    std::vector<PixelType> types;
    for (auto word = words.begin(); word != words.end();) {
        if (*word != "--types" && !word->starts_with(joined)) {
            ++word;
            continue;
        }
        const bool is_apart = *word == "--types";
        if (is_apart && word + 1 == words.end())
            throw ArgumentError("--types takes a list, such as uint8,int16");
        const std::string list = is_apart ? word[1] : word->substr(joined.size());
        for (const std::string_view name : text::split(list, ','))
            types.push_back(parse_pixel_type(text::trim(name)));
        word = words.erase(word, word + (is_apart ? 2 : 1));
    }
    return types;
}

/// A run does without a cache in silence, but filling it is all that this command is for.
std::filesystem::path writable_cache() {
    const std::optional<std::filesystem::path> folder = detail::disk_cache::folder();
    if (!folder) throw ArgumentError("there is no cache to fill; set VOLFILTER_CACHE to a folder");
    std::error_code error;
    std::filesystem::create_directories(*folder, error);
    if (error || system::is_read_only(*folder))
        throw FileError(
            fmt::format("cannot write to {}; set VOLFILTER_CACHE to another folder", folder->string()));
    return *folder;
}

}  // namespace

void prepare_cache(CommandLine line) {
    std::vector<std::string> words(line.words.begin() + 1, line.words.end());
    const std::vector<PixelType> types = take_types(words);
    if (line.output) throw ArgumentError("prepare writes no volume, so leave out -o");
    const std::filesystem::path folder = writable_cache();

    Console console(line.quiet);
    heed_interrupts();
    try_devices_apart(console);
    RunOptions& run = line.run;
    run.should_cancel = is_interrupted;
    run.on_progress = std::bind_front(&Console::show, &console);
    run.devices = Device::select(line.device.value_or(""));
    preparing::prepare_words(words, catalogue(line.read), types, run);
    for (const Device& device : run.devices) {
        if (!detail::context_of(device).programs.are_all_cached(device)) {
            throw FileError(
                fmt::format("{} has no room for all of the programs; make room on its disk, or raise "
                            "VOLFILTER_CACHE_SIZE",
                            folder.string()));
        }
        if (!line.quiet)
            console.log(fmt::format("the programs for {} are in {}", device.info().name, folder.string()));
    }
}

}  // namespace volfilter::command
