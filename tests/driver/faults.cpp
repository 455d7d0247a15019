#include "driver/faults.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>

namespace test::driver {
namespace {

struct Armed {
    Fault::Kind kind;
    std::int64_t calls_left;
    std::string folder;
    std::string struck{};
};

struct Trap {
    std::mutex mutex;
    std::optional<Armed> armed;
};

std::optional<Armed> from_environment() {
    const char* setting = std::getenv("VOLFILTER_TEST_FAULT");
    if (setting == nullptr) return std::nullopt;
    constexpr std::array<std::string_view, 5> kinds{"call", "device", "command", "write", "disk"};
    const std::string text = setting;
    const std::size_t colon = text.find(':');
    const auto kind =
        static_cast<Fault::Kind>(std::ranges::find(kinds, text.substr(0, colon)) - kinds.begin());
    return Armed{kind, std::stoll(text.substr(colon + 1)), std::filesystem::current_path()};
}

Trap& trap() {
    static Trap& one = *new Trap{{}, from_environment()};  // calls come until the very end
    return one;
}

/// Through stdio, whose own calls do not pass this layer.
void leave_mark(const char* call) {
    const char* path = std::getenv("VOLFILTER_TEST_STRUCK");
    if (std::FILE* file = path != nullptr ? std::fopen(path, "we") : nullptr) {
        std::fputs(call, file);
        std::fclose(file);
    }
}

}  // namespace

Fault::Fault(Kind kind, std::int64_t number, std::string folder) {
    const std::lock_guard lock(trap().mutex);
    trap().armed = {kind, number, std::move(folder)};
}

Fault::~Fault() {
    {
        const std::lock_guard lock(trap().mutex);
        trap().armed.reset();
    }
    forget_failed_command();
}

std::string Fault::struck() const {
    const std::lock_guard lock(trap().mutex);
    return trap().armed->struck;
}

bool strikes(Fault::Kind kind, const char* call) {
    const std::lock_guard lock(trap().mutex);
    std::optional<Armed>& armed = trap().armed;
    if (!armed || armed->kind != kind) return false;
    if (!armed->struck.empty()) return kind == Fault::Kind::device || kind == Fault::Kind::disk;
    if (armed->calls_left-- > 0) return false;
    armed->struck = call;
    leave_mark(call);
    return true;
}

std::string watched_folder() {
    const std::lock_guard lock(trap().mutex);
    const std::optional<Armed>& armed = trap().armed;
    return armed && armed->kind >= Fault::Kind::write ? armed->folder : "";
}

}  // namespace test::driver
