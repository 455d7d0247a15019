#include "platform/workshop.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include "platform/system.hpp"

namespace volfilter {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view workshop_prefix = ".volfilter-";
constexpr const char* lock_name = "lock";
constexpr const char* work_name = "work";
constexpr const char* cleared_name = "cleared";
constexpr const char* replaced_name = "replaced";

struct Workshops {
    using Clock = std::chrono::steady_clock;

    std::shared_mutex gate;
    std::atomic<bool> is_delivering{false};

    std::mutex mutex;  // for the rest
    std::set<fs::path> open;
    fs::path last_cleared;
    Clock::time_point next_clearing;
};

/// The start of the names that processes under this running kernel give, in whichever container.
const std::string& own_prefix() {
    static const auto& prefix = *new std::string([] {  // never destroyed: a run may outlast main()
        std::string boot;
        std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
        return fmt::format("{}{:0<8.8}", workshop_prefix, boot);
    }());
    return prefix;
}

/// The lock goes last, so that the next process can go on if this one dies too.
void remove_workshop(const fs::path& path) {
    std::error_code error;
    for (const fs::directory_entry& kept : fs::directory_iterator(path / replaced_name, error)) {
        const fs::path home = path.parent_path() / kept.path().filename();
        if (fs::exists(fs::symlink_status(home, error))) continue;
        fs::rename(kept, home, error);
        if (error) return;
    }
    // Should the work still go on, it now fails rather than deliver a part.
    fs::rename(path / work_name, path / cleared_name, error);
    for (const char* name : {cleared_name, replaced_name}) fs::remove_all(path / name, error);
    fs::remove_all(path, error);
}

void remove_open(Workshops& all) {
    const std::lock_guard lock(all.mutex);
    for (const fs::path& path : all.open) remove_workshop(path);
}

void clear_if_dead(const fs::path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return;
    // A network file system may not pass locks from one machine to another.
    constexpr std::time_t day = std::time_t{24} * 60 * 60;
    const bool is_from_here = path.filename().string().starts_with(own_prefix());
    if (!is_from_here && std::time(nullptr) - status.st_mtime < day) return;
    if (const File lock(::open((path / lock_name).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC), {});
        lock.descriptor() >= 0 && flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) {
        remove_workshop(path);
    }
    rmdir(path.c_str());  // one that never got its lock
}

}  // namespace

Workshop::Workshop(const fs::path& folder, const std::string& subject)
    : lock_(-1, subject), fork_depth_(system::fork_depth()) {
    const auto holding = working();
    // Until it is locked, another process may take it for a dead one's.
    for (struct stat status{}; status.st_nlink == 0;) {
        path_ = folder / fmt::format("{}{:08x}", own_prefix(), std::random_device()());
        if (mkdir(path_.c_str(), S_IRWXU) != 0) fail_to("write", subject);
        const int lock = ::open((path_ / lock_name).c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (const int code = errno; lock < 0) {
            if (code == ENOENT) continue;
            rmdir(path_.c_str());
            fail_to("write", subject, code);
        }
        lock_ = File(lock, subject);
        // Where there are no locks, no one else gets it either, and so no one clears this.
        while (flock(lock, LOCK_EX) != 0 && errno == EINTR) {
        }
        if (fstat(lock, &status) != 0) break;
    }
    auto& all = system::per_process<Workshops>();
    const std::lock_guard lock(all.mutex);
    all.open.insert(path_);
}

Workshop::~Workshop() {
    if (fork_depth_ != system::fork_depth()) return;  // it is the parent's
    remove_workshop(path_);
    // NFS keeps an open file under another name, and with it the folder.
    lock_ = File(-1, {});
    rmdir(path_.c_str());
    auto& all = system::per_process<Workshops>();
    const std::lock_guard lock(all.mutex);
    all.open.erase(path_);
}

fs::path Workshop::work() const {
    return path_ / work_name;
}

fs::path Workshop::replaced() const {
    return path_ / replaced_name;
}

void Workshop::clear_dead(const fs::path& folder) {
    auto& all = system::per_process<Workshops>();
    std::unique_lock lock(all.mutex);
    const auto start = Workshops::Clock::now();
    if (folder == all.last_cleared && start < all.next_clearing) return;
    std::vector<fs::path> found;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        if (name.starts_with(workshop_prefix) && name.size() == own_prefix().size() + 8)
            found.push_back(entry->path());
    }
    // A loop that fills a folder with many files spends a hundredth of its time on listing them, at most.
    all.last_cleared = folder;
    all.next_clearing = start + 100 * (Workshops::Clock::now() - start);
    lock.unlock();
    for (const fs::path& path : found) clear_if_dead(path);
}

std::shared_lock<std::shared_mutex> Workshop::working() {
    return std::shared_lock(system::per_process<Workshops>().gate);
}

void Workshop::begin_delivery() {
    const auto holding = working();
    system::per_process<Workshops>().is_delivering = true;
}

void Workshop::remove_all() {
    auto& all = system::per_process<Workshops>();
    const std::lock_guard gate(all.gate);
    remove_open(all);
}

bool Workshop::abandon_all() {
    auto& all = system::per_process<Workshops>();
    std::unique_lock gate(all.gate);
    if (all.is_delivering) return false;
    gate.release();
    remove_open(all);
    return true;
}

}  // namespace volfilter
