#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/region.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// What the values of a volume are known to be.
enum class Content {
    intensity,  ///< measurements, or anything of which no more is known
    mask,       ///< zero, or not
    labels,     ///< numbers that name things, and have no size or order
    vectors,    ///< the channels are the components of a vector in LPS, whatever a file stores
    colour,     ///< the channels are red, green, blue and perhaps opacity
};

std::string_view to_string(Content content);
/// Reads a name such as "labels", in any letter case.
Content parse_content(std::string_view text);

/// What else is known of what the values stand for. Each part is empty where it is not known.
struct Meaning {
    /// The diffusion weighting of one time point.
    struct Gradient {
        double b_value = 0;        ///< s/mm^2
        Vec3<double> direction{};  ///< in RAS; of length 1, or 0

        friend bool operator==(const Gradient& a, const Gradient& b) {
            return a.b_value == b.b_value && a.direction == b.direction;
        }
    };
    /// Red, green and blue.
    using Colour = std::array<std::uint8_t, 3>;

    std::string unit{};  ///< such as "HU", "Bq/ml" or "Gy"
    std::map<std::int64_t, std::string> label_names{};
    /// One for each channel.
    std::vector<std::string> channel_names{};
    /// One for each time point.
    std::vector<Gradient> gradients{};
    /// Volumes with the same one share their world.
    std::string frame_of_reference{};
    std::map<std::int64_t, Colour> label_colours{};
    /// One for each channel.
    std::vector<std::optional<Colour>> channel_colours{};
    /// Whether the user has said what the content is. If so, an intensity is not examined for being labels.
    bool content_is_stated = false;
    /// Seconds, one for each time point, where they are too uneven for a `VolumeInfo::time_step`.
    std::vector<double> frame_times{};
};

}  // namespace volfilter
#pragma GCC visibility pop
