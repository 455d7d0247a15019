#include "volfilter/catalogue.hpp"

#include "core/text.hpp"
#include "volfilter/filters.hpp"
#include "volfilter/preview.hpp"

namespace volfilter {

Catalogue catalogue(const ReadOptions& options) {
    Catalogue all = filter_catalogue();
    all.steps.push_back(&step_info<Preview>());
    all.open = [options](const std::string& path) {
        const std::string name = text::lower(path);
        const bool raw = name.ends_with(".raw") || name.ends_with(".raw.gz");
        return open(path, {.raw = raw ? options.raw : std::nullopt,
                           .spacing = options.spacing,
                           .even_slices = options.even_slices,
                           .on_warning = options.on_warning});
    };
    return all;
}

}  // namespace volfilter
