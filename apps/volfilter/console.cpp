#include "console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "platform/system.hpp"

namespace volfilter::command {
namespace {

std::string time_left(const Progress& progress) {
    if (progress.compiling) return "compiling kernels, on first use";
    if (!progress.remaining) return {};
    const auto seconds = static_cast<long>(std::ceil(progress.remaining->count()));
    if (seconds < 100) return fmt::format("{} s left", seconds);
    if (seconds < 6000) return fmt::format("{} min left", (seconds + 30) / 60);
    return fmt::format("{} h {} min left", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

Console::Console(bool quiet) : quiet_(quiet), on_terminal_(system::is_terminal(fileno(stderr))) {}

Console::~Console() {
    erase_bar();
}

void Console::warn(const std::string& message) {
    if (!quiet_) print("volfilter: warning: " + message);
}

void Console::log(const std::string& message) {
    print("volfilter: " + message);
}

void Console::tell_waiter(const std::string& message) {
    if (!quiet_ && on_terminal_) log(message);
}

void Console::write(std::FILE* stream, const std::string& text) {
    const std::lock_guard lock(mutex_);
    erase_bar();
    std::fputs(text.c_str(), stream);
}

void Console::show(const Progress& progress) {
    constexpr int width = 30;
    if (quiet_ || !on_terminal_) return;
    const auto filled = static_cast<int>(progress.fraction * width);
    const std::string bar = fmt::format("\r[{:#<{}}{:<{}}] {:3}%  {}\033[K", "", filled, "", width - filled,
                                        static_cast<int>(progress.fraction * 100), time_left(progress));
    const std::lock_guard lock(mutex_);
    std::fputs(bar.c_str(), stderr);
    bar_drawn_ = true;
}

void Console::print(const std::string& line) {
    write(stderr, harmless(line) + '\n');
}

void Console::erase_bar() {
    if (std::exchange(bar_drawn_, false)) std::fputs("\r\033[K", stderr);
}

std::string harmless(std::string_view text) {
    std::string result(text);
    std::replace_if(
        result.begin(), result.end(), [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
    return result;
}

}  // namespace volfilter::command
