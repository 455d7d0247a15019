#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/opencl.hpp"
#include "volfilter/detail/argument.hpp"

namespace volfilter::detail {

/// One parameter of a kernel, as the compiler saw it.
struct KernelParameter {
    enum class Kind { value, global, local, image, sampler };

    Kind kind = Kind::value;
    bool written = false;  ///< a pointer that is not to const, or an image that is not read_only
    std::string name;
    std::string type_name;  ///< of the value, or of what is pointed to

    /// Has no lanes if the type is not one of OpenCL's numbers or vectors, and then a size only if that is
    /// known.
    ValueType type{};

    bool is_struct() const {
        return type.lanes == 0 && kind != Kind::image && kind != Kind::sampler && type_name != "void";
    }

    /// "global const float* values"
    std::string declaration() const;
};

using Signature = std::vector<KernelParameter>;
/// Of a program's kernels, by their names.
using Signatures = std::map<std::string, Signature>;

/// Asks the driver. `source` resolves typedefs, which drivers report by their own names.
Signature signature_of(const cl::Kernel& kernel, const std::string& source);

/// A driver need not know the signature of a kernel made from a binary, so the cache keeps it as text.
std::string to_text(const Signatures& signatures);
Signatures signatures_from_text(std::string_view text);

/// "float", "uint4", or "a struct of 24 bytes"
std::string name_of(const ValueType& type);

}  // namespace volfilter::detail
