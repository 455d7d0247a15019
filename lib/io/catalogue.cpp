#include "volfilter/catalogue.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "filters/transforms/output.hpp"
#include "volfilter/filters.hpp"
#include "volfilter/pipeline.hpp"
#include "volfilter/preview.hpp"
#include "volfilter/save.hpp"

namespace volfilter {

Catalogue catalogue(const ReadOptions& options) {
    Catalogue all = filter_catalogue();
    all.steps.insert(std::ranges::find(all.steps, &step_info<Use>()) + 1, &step_info<Save>());
    all.steps.insert(std::ranges::find(all.steps, &step_info<Overlay>()) + 1, &step_info<Preview>());
    all.open = [options](const std::string& path) {
        const std::string name = text::lower(path);
        const bool raw = name.ends_with(".raw") || name.ends_with(".raw.gz");
        try {
            return open(path, {.raw = raw ? options.raw : std::nullopt,
                               .spacing = options.spacing,
                               .even_slices = options.even_slices,
                               .on_warning = options.on_warning,
                               .scratch = options.scratch,
                               .trust_paths = options.trust_paths,
                               .form = options.form,
                               .lenient = options.lenient});
        } catch (const FileError& error) {
            const std::string& remedy = error.facts().remedy;
            if (remedy != "series" && (raw || remedy != "raw")) throw;
            throw FileError(std::string(error.what()) +
                            "\nThat option is for the input, so convert this file first.");
        }
    };
    return all;
}

void write(const Transform::Matrix& transform, const std::string& path, const WriteOptions& options,
           const RunOptions& run) {
    TransformFile file{path};
    if (transforms::names_field(path)) file.volume = create(path, options);
    Pipeline(transforms::Saving{file, transform}).run(as_source(Volume(VolumeInfo{})), nullptr, run);
}

}  // namespace volfilter
