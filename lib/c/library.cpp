// Failures, and what the library says of itself: its version, devices and steps.
#include <fmt/format.h>

#include <array>

#include "c/handles.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/version.hpp"

namespace volfilter::c {
namespace {

thread_local std::string kept_message;
thread_local const char* last_message = "";

volfilter_status failed(volfilter_status status, const char* message) noexcept {
    try {
        last_message = kept_message.assign(message).c_str();
    } catch (const std::bad_alloc&) {
        last_message = "the host is out of memory";
    }
    return status;
}

using Texts = std::map<std::string, std::string, std::less<>>;

struct StepTexts {
    Texts own;
    std::vector<Texts> parameters{};
};

StepTexts texts_of(const StepInfo& step) {
    static constexpr std::array roles{"argument", "optional", "option"};
    StepTexts texts{{{"name", step.name},
                     {"family", step.family},
                     {"summary", step.summary},
                     {"definition", step.definition},
                     {"example", step.example}}};
    for (const Parameter& parameter : step.parameters) {
        texts.parameters.push_back({{"name", parameter.name},
                                    {"type", parameter.type},
                                    {"help", parameter.help},
                                    {"default", fmt::to_string(fmt::join(parameter.default_words, " "))},
                                    {"role", roles.at(static_cast<std::size_t>(parameter.role))}});
    }
    return texts;
}

const std::vector<StepTexts>& all_texts() {
    static const std::vector<StepTexts> all = [] {
        std::vector<StepTexts> texts;
        for (const StepInfo* step : catalogue().steps) texts.push_back(texts_of(*step));
        return texts;
    }();
    return all;
}

/// Zero or null if `look` fails.
template <class Look>
auto or_nothing(Look look) noexcept {
    try {
        return look();
    } catch (...) {
        return decltype(look()){};
    }
}

}  // namespace

volfilter_status note_failure() noexcept {
    try {
        throw;
    } catch (const ArgumentError& error) {
        return failed(VOLFILTER_ARGUMENT_ERROR, error.what());
    } catch (const FileError& error) {
        return failed(VOLFILTER_FILE_ERROR, error.what());
    } catch (const MemoryError& error) {
        return failed(VOLFILTER_MEMORY_ERROR, error.what());
    } catch (const std::bad_alloc&) {
        return failed(VOLFILTER_MEMORY_ERROR, "the host is out of memory");
    } catch (const BuildError& error) {
        return failed(VOLFILTER_BUILD_ERROR, error.what());
    } catch (const DeviceError& error) {
        return failed(VOLFILTER_DEVICE_ERROR, error.what());
    } catch (const Cancelled& error) {
        return failed(VOLFILTER_CANCELLED, error.what());
    } catch (const std::exception& error) {
        return failed(VOLFILTER_ERROR, error.what());
    } catch (...) {
        return failed(VOLFILTER_ERROR, "a callback threw an exception");
    }
}

PixelType pixel_type(volfilter_type type) {
    static_assert(VOLFILTER_FLOAT32 == static_cast<int>(PixelType::float32) &&
                  VOLFILTER_FLOAT64 == static_cast<int>(PixelType::float64));
    if (type < VOLFILTER_UINT8 || type > VOLFILTER_FLOAT64)
        throw ArgumentError(fmt::format("{} is no volfilter_type", type));
    return static_cast<PixelType>(type);
}

Owner releasing(volfilter_callback release, void* context) {
    if (release == nullptr) return {};
    // An owner that points at nothing would count as none.
    static constexpr char something = 0;
    return {&something, [=](const void* /*something*/) { release(context); }};
}

}  // namespace volfilter::c

using namespace volfilter;

const char* volfilter_version() {
    return version().data();  // a literal
}

const char* volfilter_error_message() {
    return c::last_message;
}

volfilter_status volfilter_device_count(size_t* count) {
    return c::guarded([&] { *c::given(count, "count") = Device::all().size(); });
}

volfilter_status volfilter_device_name(size_t device, const char** name) {
    return c::guarded([&] {
        *c::given(name, "name") = nullptr;
        const std::vector<Device> devices = Device::all();  // whose state is never destroyed
        if (device >= devices.size())
            throw ArgumentError(fmt::format("there is no device {} among {}", device, devices.size()));
        *name = devices[device].info().name.c_str();
    });
}

size_t volfilter_step_count() {
    return c::or_nothing([] { return c::all_texts().size(); });
}

const char* volfilter_step_text(size_t step, const char* field) {
    return c::or_nothing([&] { return c::all_texts().at(step).own.at(c::given(field, "field")).c_str(); });
}

size_t volfilter_parameter_count(size_t step) {
    return c::or_nothing([&] { return c::all_texts().at(step).parameters.size(); });
}

const char* volfilter_parameter_text(size_t step, size_t parameter, const char* field) {
    return c::or_nothing([&] {
        return c::all_texts().at(step).parameters.at(parameter).at(c::given(field, "field")).c_str();
    });
}
