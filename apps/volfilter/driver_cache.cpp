#include "driver_cache.hpp"

#include "core/system.hpp"

namespace volfilter::command {
namespace fs = std::filesystem;

DriverCache::DriverCache() {
    const std::optional<fs::path> user = system::user_cache_folder();
    const fs::path own =
        system::environment("POCL_CACHE_DIR").value_or(user.value_or("/tmp") / "pocl/kcache");
    if (system::can_write_in(own)) return;
    temporary_ = system::make_temporary_folder().value_or("");
    if (!temporary_.empty()) system::set_environment("POCL_CACHE_DIR", temporary_.string());
}

DriverCache::~DriverCache() {
    std::error_code ignored;
    if (!temporary_.empty()) fs::remove_all(temporary_, ignored);
}

}  // namespace volfilter::command
