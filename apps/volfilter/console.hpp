#pragma once

#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>

#include "volfilter/run_options.hpp"

namespace volfilter::command {

/// Messages, results and the progress bar, kept from running into each other. Any thread may call it.
class Console {
public:
    explicit Console(bool quiet);
    ~Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;

    void warn(const std::string& message);
    void log(const std::string& message);
    /// Says why there will be a wait, if someone is watching.
    void tell_waiter(const std::string& message);
    void write(std::FILE* stream, const std::string& text);
    void show(const Progress& progress);

private:
    void print(const std::string& line);
    void erase_bar();

    std::mutex mutex_;
    bool quiet_;
    bool on_terminal_;
    bool bar_drawn_ = false;
};

/// Control characters other than a newline become '?', so that a name in a file cannot steer the terminal.
std::string harmless(std::string_view text);

}  // namespace volfilter::command
