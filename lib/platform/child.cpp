#include "platform/child.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "core/cancelling.hpp"
#include "platform/system.hpp"

namespace volfilter {
namespace {

/// Where a helper may be, if the library's code or one of the program's libraries lies in `folder`.
std::vector<std::filesystem::path> places_near(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> places{folder, folder / "libexec/volfilter"};
    // Only within a prefix: above any other folder may lie one that everyone can write to.
    for (const std::filesystem::path& within : {folder, folder.parent_path()}) {
        const std::string name = within.filename();
        if (name == "lib" || name == "lib64" || (name == "bin" && within == folder))
            places.push_back(within.parent_path() / "libexec/volfilter");
    }
    return places;
}

}  // namespace

Connection Connection::to_parent() {
    Connection parent;
    parent.socket_ = File(3, {});
    fcntl(3, F_SETFD, FD_CLOEXEC);
    return parent;
}

Child::Child(const std::filesystem::path& program, const std::vector<std::string>& arguments)
    : fork_depth_(system::fork_depth()) {
    // Above the descriptors that the child is given, which may be free in this process.
    const auto raised = [&](int descriptor) {
        const File low(descriptor, {});
        const int high = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 4);
        if (high < 0) fail_to("start", program);
        return File(high, program);
    };
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to("start", program);
    socket_ = File(ends[0], program);
    const File theirs = raised(ends[1]);
    errors_ = raised(memfd_create("errors", MFD_CLOEXEC));

    std::vector<char*> words{const_cast<char*>(program.c_str())};
    for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, errors_.descriptor(), 2);
    posix_spawn_file_actions_adddup2(&actions, theirs.descriptor(), 3);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    // Where SIGCHLD is ignored, a child cannot wait for its own, as POCL does for its linker.
    sigset_t usual = none;
    sigaddset(&usual, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &usual);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int code = posix_spawn(&process_, program.c_str(), &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) fail_to("start", program, code);
}

Child::~Child() {
    if (is_ours()) end();
}

bool Child::is_ours() const {
    return fork_depth_ == system::fork_depth();
}

void Connection::await(short event) const {
    pollfd wanted{socket_.descriptor(), event, 0};
    CancelScope::poll();
    while (poll(&wanted, 1, 50) <= 0) CancelScope::poll();
}

bool Connection::send(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        await(POLLOUT);
        const ssize_t count =
            ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
        if (count > 0) bytes = bytes.subspan(count);
    }
    return true;
}

bool Connection::receive(std::span<std::byte> into) {
    while (!into.empty()) {
        await(POLLIN);
        const ssize_t count = recv(socket_.descriptor(), into.data(), into.size(), MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) return false;
        if (count > 0) into = into.subspan(count);
    }
    return true;
}

Child::End Child::end() {
    if (process_ == 0) return {};
    int status = 0;
    // An application may have reaped it, and its number may then be another's.
    if (waitpid(process_, &status, WNOHANG) == 0) {
        kill(process_, SIGKILL);
        while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
        }
    }
    process_ = 0;
    std::string printed(400, '\0');
    printed.resize(std::max<ssize_t>(pread(errors_.descriptor(), printed.data(), printed.size(), 0), 0));
    return {WIFSIGNALED(status) ? WTERMSIG(status) : 0, printed};
}

void Child::dismiss() {
    shutdown(socket_.descriptor(), SHUT_RDWR);  // a forked copy of this process may hold the socket too
    while (process_ != 0 && waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
}

std::vector<std::filesystem::path> code_folders() {
    std::vector<std::filesystem::path> folders;
    Dl_info symbol;
    link_map* own = nullptr;
    if (dladdr1(reinterpret_cast<void*>(&code_folders), &symbol, reinterpret_cast<void**>(&own),
                RTLD_DL_LINKMAP) != 0) {
        std::error_code error;
        const auto file =
            std::filesystem::canonical(*own->l_name != 0 ? own->l_name : "/proc/self/exe", error);
        if (!error) folders.push_back(file.parent_path());
    }
    void* program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size;
    if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return folders;
    std::vector<Dl_serinfo> list(size.dls_size / sizeof size + 1, size);
    if (dlinfo(program, RTLD_DI_SERINFO, list.data()) != 0) return folders;
    for (const Dl_serpath& entry : std::span(&list[0].dls_serpath[0], size.dls_cnt)) {
        // An empty entry stands for the current folder, which may hold anything.
        if (entry.dls_name[0] == '/') folders.emplace_back(entry.dls_name);
    }
    return folders;
}

std::optional<std::filesystem::path> find_helper(const std::string& name) {
    std::error_code error;
    for (const std::filesystem::path& folder : code_folders()) {
        for (const std::filesystem::path& place : places_near(folder)) {
            if (std::filesystem::is_regular_file(place / name, error)) return place / name;
        }
    }
    return std::nullopt;
}

}  // namespace volfilter
