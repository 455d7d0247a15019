#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <string>

#include "volfilter/filters/geometry.hpp"
#include "volfilter/io.hpp"
#include "volfilter/pipeline.hpp"
#include "volfilter/volfilter.h"

// The handles that more than one file opens.

struct volfilter_options {
    volfilter::ReadOptions read;
    volfilter::WriteOptions write;
    volfilter::RunOptions run;
    std::map<std::string, volfilter::Volume> named;
    std::map<std::string, volfilter::Transform::Matrix> named_transforms;
};

struct volfilter_volume {
    volfilter::Volume volume;
};

struct volfilter_pipeline {
    volfilter::Pipeline pipeline;
};

struct volfilter_report {
    volfilter::Report report;
    std::unique_ptr<volfilter_report> next{};
};

struct volfilter_transform {
    volfilter::Transform::Matrix transform;
};

struct volfilter_future {
    std::shared_ptr<volfilter::detail::Completion> completion;
    std::optional<volfilter::Future<volfilter::Volume>> volume{};
};

namespace volfilter::c {

/// Of the exception that is being handled, whose message it keeps for this thread.
volfilter_status note_failure() noexcept;

/// Every function that returns a status does its work in here, so no exception reaches the caller.
template <class Action>
volfilter_status guarded(Action action) noexcept {
    try {
        action();
        return VOLFILTER_OK;
    } catch (...) {
        return note_failure();
    }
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

/// Throws, with the parameter's name, if it is null.
template <class T>
T* given(T* pointer, const char* name) {
    if (pointer == nullptr) throw ArgumentError(fmt::format("the argument '{}' is NULL", name));
    return pointer;
}

/// Sets `*handle` to what `make` returns, or to null if that fails.
template <class Handle, class Make>
volfilter_status made(Handle** handle, const char* name, Make make) {
    return guarded([&] {
        *given(handle, name) = nullptr;
        *handle = new Handle{make()};
    });
}

const volfilter_options& or_defaults(const volfilter_options* options);
/// The steps, after those that give the options' volumes and transforms their names.
Pipeline with_names(const volfilter_pipeline* steps, const volfilter_options& options);
PixelType pixel_type(volfilter_type type);

/// Calls `release` when its last copy goes, or at once if it cannot be made.
Owner releasing(volfilter_callback release, void* context);

}  // namespace volfilter::c
