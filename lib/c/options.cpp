#include <array>

#include "c/handles.hpp"
#include "core/text.hpp"
#include "volfilter/step.hpp"

namespace volfilter::c {
namespace {

thread_local bool reports_compiling = false;

bool flag_from(std::string_view word) {
    return detail::read_choice(word, "false|true") == 1;
}

struct Setter {
    std::string_view name;
    void (*set)(volfilter_options& options, std::string_view word);
};

constexpr std::array<Setter, 23> setters{{
    {"device", [](auto& to, auto word) { to.run.devices = Device::select(word); }},
    {"path",
     [](auto& to, auto word) {
         to.run.path = static_cast<Path>(detail::read_choice(word, "auto|texture|buffer"));
     }},
    {"host-memory",
     [](auto& to, auto word) {
         to.run.host_memory = static_cast<HostMemory>(detail::read_choice(word, "auto|use|alloc|copy"));
     }},
    {"memory", [](auto& to, auto word) { to.run.memory = text::parse_bytes(word); }},
    {"scratch", [](auto& to, auto word) { to.read.scratch = to.write.scratch = to.run.scratch = word; }},
    {"force", [](auto& to, auto word) { to.run.may_replace_input = flag_from(word); }},
    {"raw", [](auto& to, auto word) { to.read.raw = RawLayout::parse(word); }},
    {"spacing", [](auto& to, auto word) { to.read.spacing = Length::parse(word); }},
    {"series", [](auto& to, auto word) { to.read.series = word; }},
    {"series-number", [](auto& to, auto word) { to.read.series_number = text::parse_count(word); }},
    {"dicom-reference", [](auto& to, auto word) { to.write.dicom_reference = word; }},
    {"channel", [](auto& to, auto word) { to.read.channel = text::parse_count(word); }},
    {"time", [](auto& to, auto word) { to.read.time = text::parse_count(word); }},
    {"level", [](auto& to, auto word) { to.read.level = text::parse_count(word); }},
    {"content", [](auto& to, auto word) { to.read.content = parse_content(word); }},
    {"form",
     [](auto& to, auto word) {
         to.read.form = static_cast<NiftiForm>(detail::read_choice(word, "sform|qform"));
     }},
    {"lenient", [](auto& to, auto word) { to.read.lenient = flag_from(word); }},
    {"even-slices", [](auto& to, auto word) { to.read.even_slices = flag_from(word); }},
    {"compress", [](auto& to, auto word) { to.write.compress = flag_from(word); }},
    {"pyramid", [](auto& to, auto word) { to.write.pyramid = flag_from(word); }},
    {"zarr-version",
     [](auto& to, auto word) { to.write.zarr_version = 2 + detail::read_choice(word, "2|3"); }},
    {"trust-paths", [](auto& to, auto word) { to.read.trust_paths = flag_from(word); }},
    {"strip-metadata", [](auto& to, auto word) { to.write.strip_metadata = flag_from(word); }},
}};

void set_option(volfilter_options& options, std::string_view name, std::string_view word) {
    std::vector<std::string> names;
    for (const Setter& setter : setters) {
        if (names.emplace_back(setter.name) != text::lower(name)) continue;
        try {
            return setter.set(options, word);
        } catch (const ArgumentError& error) {
            throw ArgumentError(fmt::format("{}: {}", setter.name, error.what()));
        }
    }
    throw ArgumentError(fmt::format("there is no option '{}'{}", name, text::suggestion(name, names)));
}

MessageHandler handler_of(volfilter_message_callback callback, void* context) {
    if (callback == nullptr) return {};
    return [=](const std::string& message) { callback(message.c_str(), context); };
}

template <class Change>
volfilter_status changed(volfilter_options* options, Change change) noexcept {
    return guarded([&] { change(*given(options, "options")); });
}

}  // namespace

const volfilter_options& or_defaults(const volfilter_options* options) {
    static const volfilter_options defaults;
    return options != nullptr ? *options : defaults;
}

}  // namespace volfilter::c

using namespace volfilter;

volfilter_status volfilter_options_new(volfilter_options** options) {
    return c::made(options, "options", [] { return volfilter_options(); });
}

void volfilter_options_free(volfilter_options* options) {
    delete options;
}

volfilter_status volfilter_options_set(volfilter_options* options, const char* name, const char* value) {
    return c::changed(options,
                      [&](auto& to) { c::set_option(to, c::given(name, "name"), c::given(value, "value")); });
}

volfilter_status volfilter_options_set_region(volfilter_options* options, const int64_t start[3],
                                              const int64_t extent[3]) {
    return c::changed(options, [&](auto& to) {
        if (start == nullptr && extent == nullptr) return to.run.region.reset();
        Region region;
        for (int axis = 0; axis < 3; ++axis) {
            region.start[axis] = c::given(start, "start")[axis];
            region.extent[axis] = c::given(extent, "extent")[axis];
            if (std::min(start[axis], extent[axis]) < 0 ||
                std::max(start[axis], extent[axis]) > VolumeInfo::max_side)
                throw ArgumentError("a region's start and extent must be from 0 to 2^28");
        }
        to.run.region = region;
    });
}

volfilter_status volfilter_options_set_output(volfilter_options* options, const volfilter_volume* volume) {
    return c::changed(options, [&](auto& to) {
        to.run.output = volume != nullptr ? std::optional(volume->volume) : std::nullopt;
    });
}

volfilter_status volfilter_options_name_volume(volfilter_options* options, const char* name,
                                               const volfilter_volume* volume) {
    return c::changed(options, [&](auto& to) {
        to.named.erase(c::given(name, "name"));
        to.named_transforms.erase(name);
        if (volume != nullptr) to.named.emplace(name, volume->volume);
    });
}

volfilter_status volfilter_options_name_transform(volfilter_options* options, const char* name,
                                                  const volfilter_transform* transform) {
    return c::changed(options, [&](auto& to) {
        to.named.erase(c::given(name, "name"));
        to.named_transforms.erase(name);
        if (transform != nullptr) to.named_transforms.emplace(name, transform->transform);
    });
}

volfilter_status volfilter_options_on_progress(volfilter_options* options,
                                               volfilter_progress_callback callback, void* context) {
    return c::changed(options, [&](auto& to) {
        to.run.on_progress = nullptr;
        if (callback == nullptr) return;
        to.run.on_progress = [=](const Progress& progress) {
            c::reports_compiling = progress.compiling;
            callback(progress.fraction, context);
            c::reports_compiling = false;
        };
    });
}

int volfilter_progress_is_compiling(void) {
    return c::reports_compiling ? 1 : 0;
}

volfilter_status volfilter_options_set_cancel_check(volfilter_options* options,
                                                    volfilter_cancel_callback callback, void* context) {
    return c::changed(options, [&](auto& to) {
        to.run.should_cancel = nullptr;
        if (callback != nullptr) to.run.should_cancel = [=] { return callback(context) != 0; };
    });
}

volfilter_status volfilter_options_on_warning(volfilter_options* options, volfilter_message_callback callback,
                                              void* context) {
    return c::changed(options, [&](auto& to) {
        to.run.on_warning = to.read.on_warning = to.write.on_warning = c::handler_of(callback, context);
    });
}

volfilter_status volfilter_options_on_log(volfilter_options* options, volfilter_message_callback callback,
                                          void* context) {
    return c::changed(options, [&](auto& to) { to.run.on_log = c::handler_of(callback, context); });
}

volfilter_status volfilter_options_on_report(volfilter_options* options, volfilter_report_callback callback,
                                             void* context) {
    return c::changed(options, [&](auto& to) {
        to.run.on_report = nullptr;
        if (callback == nullptr) return;
        to.run.on_report = [=](const Report& report) {
            const volfilter_report handle{report};
            callback(&handle, context);
        };
    });
}
