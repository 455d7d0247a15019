#include "info.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace volfilter::command {

void print_info(const Source& source, bool as_json) {
    const VolumeInfo& info = source.info();
    const Vec3<double> spacing = info.geometry.spacing();
    if (!as_json) {
        fmt::print("{} {}, {}\n", to_string(info.extent), to_string(info.type), to_string(info.geometry));
        return;
    }
    nlohmann::ordered_json json{{"size", {info.extent.x, info.extent.y, info.extent.z}},
                                {"type", to_string(info.type)},
                                {"times", info.times},
                                {"channels", info.channels},
                                {"spacing", nullptr},
                                {"orientation", info.geometry.orientation()},
                                {"affine", info.geometry.affine}};
    if (info.geometry.spacing_known) json["spacing"] = {spacing.x, spacing.y, spacing.z};
    fmt::print("{}\n", json.dump(2));
}

}  // namespace volfilter::command
