#include "itk/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/text.hpp"
#include "platform/system.hpp"
#include "volfilter/error.hpp"

namespace volfilter::itk_module {
namespace {

std::filesystem::path find_program(const std::string& failure) {
    std::error_code error;
    if (const std::optional<std::string> named = system::environment("VOLFILTER_ITK_MODULE")) {
        if (std::filesystem::is_regular_file(*named, error)) return *named;
        throw FileError(
            fmt::format("{}: it needs the ITK module, and VOLFILTER_ITK_MODULE names {}, which is no file",
                        failure, *named));
    }
    if (const auto found = find_helper("volfilter-itk")) return *found;
    throw FileError(fmt::format(
        "{}: it needs the ITK module, volfilter-itk, which is missing; install ITK 5.2 or later (in Debian, "
        "libinsighttoolkit5-dev) and build volfilter again, or name the module in VOLFILTER_ITK_MODULE",
        failure));
}

/// It may quote a file.
std::string one_line(std::string_view said) {
    std::string line(text::trim(said).substr(0, 400));
    std::ranges::replace_if(
        line, [](char c) { return c < ' ' || c > '~'; }, ' ');
    return line;
}

}  // namespace

Module::Module(std::string failure)
    : failure_(std::move(failure)), child_(find_program(failure_), {protocol_version}) {
    await_answer();
}

void Module::await_answer() {
    const auto fault = get<std::string>();
    is_spoilt_ = !fault.empty();
    if (is_spoilt_) throw FileError(fmt::format("{}: {}", failure_, one_line(fault)));
}

void Module::send(std::span<const std::byte> bytes) {
    is_spoilt_ = true;
    if (!child_.send(bytes)) report_end();
    is_spoilt_ = false;
}

void Module::receive(std::span<std::byte> into) {
    is_spoilt_ = true;
    if (!child_.receive(into)) report_end();
    is_spoilt_ = false;
}

void Module::report_end() {
    const Child::End end = child_.end();
    // The module silences itself, so this comes from the system's loader.
    if (!end.printed.empty())
        throw FileError(
            fmt::format("{}: the ITK module does not start: {}", failure_, one_line(end.printed)));
    throw FileError(
        fmt::format("{}: {}", failure_,
                    end.signal == SIGXCPU   ? "ITK comes to no end with it, so it is probably damaged"
                    : end.signal == SIGKILL ? "the ITK module was killed, perhaps for lack of memory"
                                            : "ITK crashed on it, so it is probably damaged"));
}

}  // namespace volfilter::itk_module
