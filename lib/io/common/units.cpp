#include "io/common/units.hpp"

#include <initializer_list>
#include <string>

#include "core/text.hpp"

namespace volfilter::io {
namespace {

struct Spellings {
    double factor;
    std::string_view names;
};

std::optional<double> look_up(std::string_view unit, std::initializer_list<Spellings> table) {
    const std::string word = text::lower(text::trim(unit));
    for (const Spellings& row : table) {
        for (const std::string_view name : text::words(row.names)) {
            if (word == name || (name.size() > 3 && word == std::string(name) + 's')) return row.factor;
        }
    }
    return {};
}

}  // namespace

std::optional<double> millimetres_per(std::string_view unit) {
    // The micro sign comes as UTF-8, as Greek mu, as Latin-1, and as an escape in a Java property.
    return look_up(unit, {{1e-9, "pm picometer"},
                          {1e-7, "\u00c5 \u212b \xc5 \\u00c5 \\u212b angstrom"},
                          {1e-6, "nm nanometer nanometre"},
                          {1e-3, "um \u00b5m \u03bcm \xb5m \\u00b5m \\u03bcm micron micrometer micrometre"},
                          {1, "mm millimeter millimetre"},
                          {10, "cm centimeter centimetre"},
                          {25.4, "in inch inches"},
                          {100, "dm decimeter"},
                          {1e3, "m meter metre"}});
}

std::optional<double> seconds_per(std::string_view unit) {
    return look_up(unit, {{1e-9, "ns nanosecond"},
                          {1e-6, "us \u00b5s \\u00b5s usec microsecond"},
                          {1e-3, "ms msec millisecond"},
                          {1, "s sec secs second"},
                          {60, "min minute"},
                          {3600, "h hr hour"},
                          {86400, "d day"}});
}

}  // namespace volfilter::io
