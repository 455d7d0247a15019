#include "device/installation.hpp"

#include <fmt/core.h>

#include "platform/child.hpp"
#include "platform/system.hpp"

namespace volfilter::detail {
namespace fs = std::filesystem;
namespace {

bool is_there(const fs::path& path) {
    std::error_code error;
    return fs::exists(path, error);
}

/// Where pip's --user installs. Empty if there is no such place.
fs::path user_base() {
    const std::optional<std::string> home = system::environment("HOME");
    std::error_code error;
    return fs::weakly_canonical(system::environment("PYTHONUSERBASE").value_or(home ? *home + "/.local" : ""),
                                error);
}

/// Intel's runtime takes its folder from /proc/self/maps as far as the first space, and loads its parts from
/// there.
bool suits_cpu_runtime(const fs::path& prefix) {
    return prefix.is_absolute() && prefix.string().find(' ') == std::string::npos;
}

std::string as_shell_word(const std::string& text) {
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return word + "'";
}

}  // namespace

// The package lies in PREFIX/lib/python3.X/site-packages, or directly in the folder of pip's --target.
Installation::Installation() {
    const std::vector<fs::path> folders = code_folders();
    if (folders.empty() || folders[0].filename() != "volfilter" || !is_there(folders[0] / "__init__.py"))
        return;
    const fs::path site = folders[0].parent_path();
    const fs::path python = site.parent_path();
    const bool is_in_prefix = site.filename().string().ends_with("-packages") &&
                              python.filename().string().starts_with("python3") &&
                              python.parent_path().filename().string().starts_with("lib");
    prefix_ = is_in_prefix ? python.parent_path().parent_path() : site;
}

fs::path Installation::conda_vendors() const {
    return !prefix_.empty() && is_there(prefix_ / "conda-meta") ? prefix_ / "etc/OpenCL/vendors" : fs::path();
}

fs::path Installation::cpu_runtime() const {
    if (prefix_.empty()) return {};
    for (const fs::path& prefix : {prefix_, user_base()}) {
        for (const char* folder : {"lib", "local/lib"}) {  // Debian's pip adds "local" to a --prefix
            fs::path library = prefix / folder / "libintelocl.so";
            if (suits_cpu_runtime(prefix) && is_there(library)) return library;
        }
    }
    return {};
}

std::string Installation::driver_command() const {
    if (!conda_vendors().empty()) return "conda install -c conda-forge pocl-cpu";
#ifdef __x86_64__
    const fs::path place = prefix_.empty() || suits_cpu_runtime(prefix_) ? prefix_ : user_base();
    if (suits_cpu_runtime(place)) {
        if (prefix_ == user_base()) return R"(pip install --user "volfilter[cpu]")";
        if (place == prefix_ && (is_there(place / "bin/python3") || place == "/usr/local"))
            return R"(pip install "volfilter[cpu]")";
        // With --target, pip throws away what a package has for the folder lib, which is all of this driver.
        return fmt::format("pip install --ignore-installed --prefix {} intel-opencl-rt intel-cmplr-lib-rt",
                           as_shell_word(place));
    }
#endif
    return "sudo apt install pocl-opencl-icd";
}

}  // namespace volfilter::detail
