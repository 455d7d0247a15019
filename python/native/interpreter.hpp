#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "volfilter/volume.hpp"

/// What lets the library and the interpreter share a process. No thread of the library's ever takes the GIL.
namespace volfilter::python {

namespace nb = nanobind;

/// Releases the GIL for its scope.
class Unlocked {
public:
    Unlocked() : state_(PyEval_SaveThread()) {}
    ~Unlocked();
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    PyThreadState* state_;
};

/// Keeps a Python object alive. Any thread may drop the owner; the object is then released by the main
/// thread, or by `release_dropped`.
Owner owner_of(nb::object object);
/// Needs the GIL.
void release_dropped();
/// For when the interpreter is about to end: objects that are dropped afterwards are left alone.
void stop_releasing();

}  // namespace volfilter::python

/// In place of nanobind's own, which is strict UTF-8: paths, the messages that name them, and metadata may
/// hold any bytes.
template <>
struct nanobind::detail::type_caster<std::string> {
    NB_TYPE_CASTER(std::string, const_name("str"))

    bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
        const object encoded = steal(PyUnicode_EncodeFSDefault(source.ptr()));
        if (!encoded.is_valid()) {
            PyErr_Clear();
            return false;
        }
        value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
        return true;
    }

    static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                           cleanup_list* /*cleanup*/) noexcept {
        return PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
    }
};
