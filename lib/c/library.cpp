// Failures, and what the library says of itself: its version, devices and steps.
#include <fmt/format.h>

#include <array>

#include "c/handles.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/version.hpp"

namespace volfilter::c {
namespace {

using Texts = std::map<std::string, std::string, std::less<>>;

thread_local std::string kept_message;
thread_local const char* last_message = "";
thread_local Error::Facts last_facts;

volfilter_status failed(volfilter_status status, const char* message,
                        const Error::Facts& facts = {}) noexcept {
    try {
        last_facts = facts;
        last_message = kept_message.assign(message).c_str();
    } catch (const std::bad_alloc&) {
        last_message = "the host is out of memory";
    }
    return status;
}

struct StepTexts {
    Texts own;
    std::vector<Texts> parameters{};
    std::vector<Texts> results{};
};

StepTexts texts_of(const StepInfo& step) {
    static constexpr std::array roles{"argument", "optional", "option"};
    static constexpr std::array values{"",        "untouched", "picked",  "averaged",
                                       "sampled", "derived",   "computed"};
    static constexpr std::array anatomy{"", "stays", "moves"};
    StepTexts texts{{{"name", step.name},
                     {"family", step.family},
                     {"summary", step.summary},
                     {"definition", step.definition},
                     {"example", step.example},
                     {"values", values.at(static_cast<std::size_t>(step.effect.values))},
                     {"anatomy", anatomy.at(static_cast<std::size_t>(step.effect.anatomy))}}};
    for (const Parameter& parameter : step.parameters) {
        texts.parameters.push_back({{"name", parameter.name},
                                    {"type", parameter.type},
                                    {"help", parameter.help},
                                    {"default", fmt::to_string(fmt::join(parameter.default_words, " "))},
                                    {"role", roles.at(static_cast<std::size_t>(parameter.role))}});
    }
    for (const auto& [name, kind, help] : step.results)
        texts.results.push_back({{"name", name}, {"kind", kind}, {"help", help}});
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

}  // namespace

volfilter_status note_failure() noexcept {
    try {
        throw;
    } catch (const ArgumentError& error) {
        return failed(VOLFILTER_ARGUMENT_ERROR, error.what(), error.facts());
    } catch (const FileError& error) {
        return failed(VOLFILTER_FILE_ERROR, error.what(), error.facts());
    } catch (const MemoryError& error) {
        return failed(VOLFILTER_MEMORY_ERROR, error.what(), error.facts());
    } catch (const std::bad_alloc&) {
        return failed(VOLFILTER_MEMORY_ERROR, "the host is out of memory");
    } catch (const BuildError& error) {
        return failed(VOLFILTER_BUILD_ERROR, error.what(), error.facts());
    } catch (const DeviceError& error) {
        return failed(VOLFILTER_DEVICE_ERROR, error.what(), error.facts());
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

const char* volfilter_error_fact(const char* field) {
    const std::string_view name = field != nullptr ? field : "";
    const Error::Facts& facts = c::last_facts;
    return name == "step"        ? facts.step.c_str()
           : name == "parameter" ? facts.parameter.c_str()
           : name == "value"     ? facts.value.c_str()
           : name == "remedy"    ? facts.remedy.c_str()
                                 : nullptr;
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

size_t volfilter_result_count(size_t step) {
    return c::or_nothing([&] { return c::all_texts().at(step).results.size(); });
}

const char* volfilter_result_text(size_t step, size_t result, const char* field) {
    return c::or_nothing(
        [&] { return c::all_texts().at(step).results.at(result).at(c::given(field, "field")).c_str(); });
}
