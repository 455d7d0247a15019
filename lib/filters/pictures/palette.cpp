#include "filters/pictures/palette.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "filters/pictures/oklab.hpp"

namespace volfilter::pictures {
namespace {

// After a few plain colours, each is the one that is farthest from all before it (Glasbey et al., 2007),
// among those that are neither dark nor grey.
std::vector<Meaning::Colour> distinct_colours() {
    struct Candidate {
        Meaning::Colour colour;
        Vec3<double> lab;
        double room = std::numeric_limits<double>::infinity();
    };
    std::vector<Candidate> candidates;
    for (int code = 0; code < 1000; ++code) {
        const auto level = [](int step) { return static_cast<std::uint8_t>(21 + step % 10 * 26); };
        const Meaning::Colour colour{level(code), level(code / 10), level(code / 100)};
        const Vec3<double> lab = to_oklab(colour);
        if (lab.x > 0.5 && std::hypot(lab.y, lab.z) > 0.08) candidates.push_back({colour, lab});
    }
    std::vector<Meaning::Colour> colours{{235, 60, 50},  {60, 200, 80},  {60, 120, 250}, {250, 220, 50},
                                         {50, 220, 230}, {225, 80, 220}, {250, 150, 40}};
    for (std::size_t next = 0; colours.size() < palette_cycle; ++next) {
        const Vec3<double> taken = to_oklab(colours[next]);
        for (Candidate& candidate : candidates) {
            const auto [l, a, b] = candidate.lab - taken;
            // Lightness counts for less, since shading and the scan below change it.
            candidate.room = std::min(candidate.room, l * l / 2 + a * a + b * b);
        }
        if (next + 1 == colours.size())
            colours.push_back(std::ranges::max_element(candidates, {}, &Candidate::room)->colour);
    }
    return colours;
}

Meaning::Colour distinct_colour(std::int64_t label) {
    static const auto& colours = *new std::vector(distinct_colours());  // a run may outlast main()
    return colours[(label % palette_cycle + 2 * palette_cycle - 1) % palette_cycle];
}

}  // namespace

Meaning::Colour colour_of_label(const Meaning& meaning, std::int64_t label) {
    const auto own = meaning.label_colours.find(label);
    return own != meaning.label_colours.end() ? own->second : distinct_colour(label);
}

std::vector<std::uint32_t> palette_table(const Meaning& meaning) {
    std::vector<std::uint32_t> table;
    for (std::int64_t label = 0; label < palette_cycle; ++label)
        table.push_back(packed(distinct_colour(label)));
    table.push_back(static_cast<std::uint32_t>(meaning.label_colours.size()));
    for (const auto& [label, colour] : meaning.label_colours) {
        table.insert(table.end(), {static_cast<std::uint32_t>(label), static_cast<std::uint32_t>(label >> 32),
                                   packed(colour)});
    }
    return table;
}

}  // namespace volfilter::pictures
