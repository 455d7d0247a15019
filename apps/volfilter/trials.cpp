#include "trials.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "core/text.hpp"
#include "interrupts.hpp"
#include "platform/file.hpp"
#include "vetting/verdicts.hpp"

// The child writes a line for each kind of kernel that it begins, and then one for its finding. It has a
// descriptor for that, since drivers print to the usual ones.
namespace volfilter::command {
namespace {

constexpr int report_descriptor = 3;
constexpr std::string_view trying_mark = "trying ";
constexpr std::string_view lasting_mark = "found ";
constexpr std::string_view passing_mark = "met ";
constexpr int patience_seconds = 120;  // for each kind

pid_t spawn_trial(std::size_t device, bool with_textures, const File& reports) {
    std::array<std::string, 4> words{"volfilter", std::string(trial_flag), std::to_string(device),
                                     with_textures ? "texture" : "buffer"};
    const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, reports.descriptor(), report_descriptor);
    for (const int usual : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&actions, usual, "/dev/null", O_RDWR, 0);
    pid_t child = 0;
    const int code = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return code == 0 ? child : 0;
}

/// All that the child says until it ends. One that is silent for too long is ended.
std::string listen_to(pid_t child, const File& reports, bool& has_hung) {
    std::string said;
    for (pollfd awaited{reports.descriptor(), POLLIN, 0}; !is_interrupted();) {
        const int ready = poll(&awaited, 1, patience_seconds * 1000);
        has_hung = ready == 0;
        std::array<char, 4096> buffer{};
        const ssize_t count = ready > 0 ? ::read(awaited.fd, buffer.data(), buffer.size()) : ready;
        if (count == 0) break;
        if (count > 0) said.append(buffer.data(), count);
    }
    if (has_hung || is_interrupted()) kill(child, SIGKILL);
    return said;
}

vetting::Finding try_apart(const Device& device, bool with_textures) {
    const std::vector<Device> all = Device::all();
    const std::size_t index = std::ranges::find(all, device.native(), &Device::native) - all.begin();
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("try", device.info().name);
    const File reports(ends[0], {});
    const pid_t child = spawn_trial(index, with_textures, File(ends[1], {}));
    if (child == 0) return vetting::try_known_answers(device, with_textures);  // there is no /proc

    bool has_hung = false;
    const std::string said = listen_to(child, reports, has_hung);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (is_interrupted()) throw Cancelled();
    std::string kind = "its start";
    for (const std::string_view line : text::split(said, '\n')) {
        if (line.starts_with(trying_mark)) kind = line.substr(trying_mark.size());
        if (line.starts_with(lasting_mark)) return {std::string(line.substr(lasting_mark.size()))};
        if (line.starts_with(passing_mark)) return {std::string(line.substr(passing_mark.size())), false};
    }
    if (has_hung) return {fmt::format("in {}, it hangs", kind)};
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const bool has_crashed =
        std::ranges::count(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP}, signal) > 0;
    if (has_crashed) return {fmt::format("in {}, its driver crashes ({})", kind, strsignal(signal))};
    if (signal == 0 && !said.empty()) return {fmt::format("in {}, its driver ends the process", kind)};
    return {fmt::format("in {}, the process that tried it was ended", kind), false};
}

}  // namespace

void try_devices_apart(Console& console) {
    vetting::set_examiner([&console](const Device& device, bool with_textures) {
        console.tell_waiter(fmt::format("trying {} on known answers", device.info().name));
        return try_apart(device, with_textures);
    });
}

void run_trial(const std::vector<std::string>& words) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (words.size() != 2 || fcntl(report_descriptor, F_SETFD, FD_CLOEXEC) != 0)
        throw ArgumentError("see 'volfilter devices --check'");
    File reports(report_descriptor, "the report of a trial");
    const auto say = [&](std::string_view mark, std::string_view text) {
        const std::string line = fmt::format("{}{}\n", mark, text);
        reports.write(std::as_bytes(std::span(line)));
    };
    vetting::Finding finding;
    try {
        finding =
            vetting::try_known_answers(Device::all().at(text::parse_count(words[0])), words[1] == "texture",
                                       [&](std::string_view kind) { say(trying_mark, kind); });
    } catch (const std::exception& error) {
        finding = {error.what(), false};
    }
    say(finding.is_lasting ? lasting_mark : passing_mark, finding.fault);
}

}  // namespace volfilter::command
