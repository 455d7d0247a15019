#include "device/programs/signature.hpp"

#include <fmt/core.h>

#include <set>

#include "core/text.hpp"

namespace volfilter::detail {
namespace {

// In the order of PixelType.
constexpr std::array<std::string_view, 10> scalar_names{"uchar", "char",  "ushort", "short", "uint",
                                                        "int",   "float", "ulong",  "long",  "double"};

ValueType type_named(std::string_view name) {
    for (std::size_t i = 0; i < scalar_names.size(); ++i) {
        if (!name.starts_with(scalar_names[i])) continue;
        const std::string_view suffix = name.substr(scalar_names[i].size());
        const std::int64_t lanes = suffix.empty() ? 1 : text::to_integer(suffix).value_or(0);
        const auto scalar = static_cast<PixelType>(i);
        if (lanes > 0 && lanes <= 16)
            return {size_of(scalar) * (lanes == 3 ? 4 : lanes), static_cast<int>(lanes), scalar};
    }
    return {};
}

/// "unsigned int" as "uint"
std::string joined_words(std::vector<std::string_view> words) {
    std::erase_if(words, [](std::string_view word) { return word == "const" || word == "signed"; });
    if (words.empty()) return "int";
    if (words[0] == "unsigned") return "u" + std::string(words.size() > 1 ? words[1] : "int");
    return std::string(words[0] == "struct" ? words.back() : words[0]);
}

/// Follows `typedef float real;`. Leaves a name alone if conditional code gives it several meanings.
std::string resolved(std::string name, std::string_view source) {
    for (int depth = 0; depth < 8 && type_named(name).lanes == 0; ++depth) {
        std::set<std::string> meanings;
        for (std::size_t at = source.find("typedef"); at != std::string_view::npos;
             at = source.find("typedef", at + 1)) {
            const std::string_view rest = source.substr(at + std::string_view("typedef").size());
            std::vector<std::string_view> words = text::words(rest.substr(0, rest.find_first_of(";{(")));
            if (words.size() < 2 || words.back() != name) continue;
            words.pop_back();
            meanings.insert(joined_words(words));
        }
        if (meanings.size() != 1) break;
        name = *meanings.begin();
    }
    return name;
}

template <cl_uint Name>
auto argument_info(const cl::Kernel& kernel, cl_uint index) {
    cl_int code = CL_SUCCESS;
    auto value = kernel.getArgInfo<Name>(index, &code);
    check(code, "clGetKernelArgInfo");
    return value;
}

}  // namespace

std::string KernelParameter::declaration() const {
    if (kind == Kind::global) return fmt::format("global {}{}* {}", written ? "" : "const ", type_name, name);
    if (kind == Kind::local) return fmt::format("local {}* {}", type_name, name);
    return fmt::format("{} {}", type_name, name);
}

Signature signature_of(const cl::Kernel& kernel, const std::string& source) {
    Signature signature(query<CL_KERNEL_NUM_ARGS>(kernel, "clGetKernelInfo"));
    for (cl_uint i = 0; i < signature.size(); ++i) {
        using Kind = KernelParameter::Kind;
        KernelParameter& parameter = signature[i];
        std::string type = argument_info<CL_KERNEL_ARG_TYPE_NAME>(kernel, i);
        std::erase(type, '*');
        const auto space = argument_info<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(kernel, i);
        const auto access = argument_info<CL_KERNEL_ARG_ACCESS_QUALIFIER>(kernel, i);
        parameter.name = argument_info<CL_KERNEL_ARG_NAME>(kernel, i);
        parameter.type_name = joined_words(text::words(type));
        if (const std::string meant = resolved(parameter.type_name, source); type_named(meant).lanes > 0) {
            parameter.type_name = meant;
        }
        parameter.type = type_named(parameter.type_name);

        if (parameter.type_name == "sampler_t") {
            parameter.kind = Kind::sampler;
        } else if (parameter.type_name.starts_with("image") && parameter.type_name.ends_with("_t")) {
            parameter.kind = Kind::image;
            parameter.written =
                access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY || access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
        } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
            parameter.kind = Kind::local;
        } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE) {
            parameter.kind = Kind::global;
            parameter.written =
                space == CL_KERNEL_ARG_ADDRESS_GLOBAL &&
                (argument_info<CL_KERNEL_ARG_TYPE_QUALIFIER>(kernel, i) & CL_KERNEL_ARG_TYPE_CONST) == 0;
        }
    }
    return signature;
}

// For each kernel: its name, five words for each parameter, and a semicolon.
std::string to_text(const Signatures& signatures) {
    std::string result;
    for (const auto& [name, signature] : signatures) {
        result += name;
        for (const KernelParameter& parameter : signature) {
            result += fmt::format(" {} {:d} {} {} {}", static_cast<int>(parameter.kind), parameter.written,
                                  parameter.type_name, parameter.name.empty() ? "_" : parameter.name,
                                  parameter.type.size);
        }
        result += ';';
    }
    return result;
}

Signatures signatures_from_text(std::string_view text) {
    Signatures signatures;
    for (const std::string_view kernel : text::split(text, ';')) {
        const std::vector<std::string_view> words = text::words(kernel);
        if (words.empty()) continue;
        Signature& signature = signatures[std::string(words[0])];
        for (std::size_t i = 1; i + 4 < words.size(); i += 5) {
            signature.push_back({static_cast<KernelParameter::Kind>(text::to_integer(words[i]).value_or(0)),
                                 words[i + 1] == "1", std::string(words[i + 3]), std::string(words[i + 2]),
                                 type_named(words[i + 2])});
            signature.back().type.size = text::to_integer(words[i + 4]).value_or(0);
        }
    }
    return signatures;
}

std::string name_of(const ValueType& type) {
    if (type.lanes == 0) return fmt::format("a struct of {} bytes", type.size);
    const std::string_view scalar = scalar_names.at(static_cast<std::size_t>(type.scalar));
    return type.lanes == 1 ? std::string(scalar) : fmt::format("{}{}", scalar, type.lanes);
}

}  // namespace volfilter::detail
