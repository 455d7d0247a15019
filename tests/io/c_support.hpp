#pragma once

#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "volfilter/volfilter.h"

#define CHECK_OK(...) REQUIRE_MESSAGE((__VA_ARGS__) == VOLFILTER_OK, std::string(volfilter_error_message()))
#define CHECK_FAILS(status, text, ...)                                                \
    do {                                                                              \
        CHECK((__VA_ARGS__) == (status));                                             \
        const std::string message = volfilter_error_message();                        \
        CHECK_MESSAGE(message.find(text) != std::string::npos, "it said: ", message); \
    } while (false)

/// Frees a handle at the end of the scope.
template <class T, void (*Free)(T*)>
struct Held {
    T* handle = nullptr;

    Held() = default;
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { Free(handle); }

    operator T*() const { return handle; }
    T** fresh() {
        Free(std::exchange(handle, nullptr));
        return &handle;
    }
};

using HeldOptions = Held<volfilter_options, volfilter_options_free>;
using HeldVolume = Held<volfilter_volume, volfilter_volume_free>;
using HeldFuture = Held<volfilter_future, volfilter_future_free>;
using HeldBuffer = Held<volfilter_buffer, volfilter_buffer_free>;

struct Steps : Held<volfilter_pipeline, volfilter_pipeline_free> {
    Steps(std::initializer_list<const char*> words) {
        CHECK_OK(volfilter_pipeline_parse(words.begin(), words.size(), nullptr, fresh()));
    }
};
