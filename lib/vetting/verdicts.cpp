#include "vetting/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "device/programs/disk_cache.hpp"
#include "device/trial.hpp"
#include "platform/system.hpp"
#include "volfilter/version.hpp"

namespace volfilter {
namespace vetting {
namespace {

/// A device and a driver on which the whole test suite has passed. All but `platform` are the starts of
/// texts.
struct Tested {
    std::string_view platform;
    std::string_view driver;
    std::string_view name;
    std::string_view version{};
};

constexpr std::array tested_drivers{
    Tested{"Portable Computing Language", "3.1+debian", "pthread-", "OpenCL 3.0 PoCL HSTR: pthread-x86_64"},
    Tested{"Portable Computing Language", "5.0+debian", "cpu-", "OpenCL 3.0 PoCL HSTR: cpu-x86_64"},
    Tested{"Portable Computing Language", "7.1", "cpu-", "OpenCL 3.0 PoCL HSTR: cpu-x86_64"},
    Tested{"Intel(R) OpenCL", "2026.22.", ""},
    Tested{"NVIDIA CUDA", "580.", "NVIDIA H100"},
    Tested{"NVIDIA CUDA", "580.", "NVIDIA H200"},
    Tested{"Oclgrind", "Oclgrind 21.10", "Oclgrind"},
};

bool is_tested(const DeviceInfo& device) {
    return std::ranges::any_of(tested_drivers, [&](const Tested& tested) {
        return device.platform == tested.platform && device.driver.starts_with(tested.driver) &&
               device.name.starts_with(tested.name) && device.version.starts_with(tested.version);
    });
}

struct Verdicts {
    std::mutex trying;  // one trial at a time, so that none is made twice
    std::mutex mutex;   // for the rest
    std::map<std::string, Verdict> known;
    std::function<Finding(const Device&, bool)> examiner;
};

std::string key_of(const DeviceInfo& device, bool with_textures) {
    return fmt::format("verdict {} {}\n{}\n{}\n{}\n{}", version(), with_textures, device.platform,
                       device.name, device.version, device.driver);
}

Verdict verdict_of(const std::string& fault) {
    return {fault.empty() ? Verdict::Outcome::passed : Verdict::Outcome::failed, fault};
}

}  // namespace

void set_examiner(std::function<Finding(const Device&, bool)> examine) {
    auto& verdicts = system::per_process<Verdicts>();
    const std::lock_guard lock(verdicts.trying);
    verdicts.examiner = std::move(examine);
}

std::optional<Verdict> known_verdict(const Device& device, bool with_textures) {
    const std::string key = key_of(device.info(), with_textures);
    auto& verdicts = system::per_process<Verdicts>();
    const std::lock_guard lock(verdicts.mutex);
    if (const auto known = verdicts.known.find(key); known != verdicts.known.end()) return known->second;
    if (const auto entry = detail::disk_cache::enabled() ? detail::disk_cache::load(key) : std::nullopt)
        return verdicts.known[key] = verdict_of(entry->body);
    if (is_tested(device.info())) return verdicts.known[key] = Verdict{};
    return std::nullopt;
}

Verdict examine(const Device& device, bool with_textures) {
    auto& verdicts = system::per_process<Verdicts>();
    const Finding finding = verdicts.examiner ? verdicts.examiner(device, with_textures)
                                              : try_known_answers(device, with_textures);
    if (!finding.is_lasting) return verdict_of(finding.fault);
    const std::string key = key_of(device.info(), with_textures);
    if (detail::disk_cache::enabled()) detail::disk_cache::store(key, {"verdict", finding.fault});
    const std::lock_guard lock(verdicts.mutex);
    return verdicts.known[key] = verdict_of(finding.fault);
}

}  // namespace vetting

Verdict Device::verdict(bool with_textures) const {
    if (detail::is_on_trial(*this) || system::environment("VOLFILTER_CHECK") == "off") return {};
    if (const auto known = vetting::known_verdict(*this, with_textures)) return *known;
    const std::lock_guard lock(system::per_process<vetting::Verdicts>().trying);
    const std::optional<Verdict> found_meanwhile = vetting::known_verdict(*this, with_textures);
    return found_meanwhile ? *found_meanwhile : vetting::examine(*this, with_textures);
}

}  // namespace volfilter
