#pragma once

#include <dlfcn.h>

/// The function of that name behind this layer.
#define NEXT(name)                                                                              \
    ([] {                                                                                       \
        static auto* const next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
        return next;                                                                            \
    }())
