#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120

// CLHPP's inline functions change with its macros. A namespace of our own keeps the linker from mixing them
// with those of an application that sets other ones.
#define cl volfilter_cl
#include <CL/opencl.hpp>
#undef cl

#include <string_view>

#include "volfilter/error.hpp"

namespace volfilter {

namespace cl = ::volfilter_cl;

/// "clFinish failed with CL_OUT_OF_RESOURCES (-5)", after `subject` if there is one.
DeviceError device_error(cl_int code, const char* call, std::string_view subject = {});

inline void check(cl_int code, const char* call) {
    if (code != CL_SUCCESS) throw device_error(code, call);
}

/// Builds a CLHPP object whose constructor's last parameter takes the error code.
template <class Object, class... Arguments>
Object make(const char* call, Arguments&&... arguments) {
    cl_int code = CL_SUCCESS;
    Object object(std::forward<Arguments>(arguments)..., &code);
    check(code, call);
    return object;
}

template <cl_uint Name, class Object>
auto query(const Object& object, const char* call) {
    cl_int code = CL_SUCCESS;
    auto value = object.template getInfo<Name>(&code);
    check(code, call);
    return value;
}

}  // namespace volfilter
