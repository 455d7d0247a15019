#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "volfilter/buffer.hpp"
#include "volfilter/sampler.hpp"
#include "volfilter/texture.hpp"

#pragma GCC visibility push(default)
namespace volfilter::detail {

/// A C++ type, as far as it can be compared with an OpenCL C one.
struct ValueType {
    std::size_t size = 0;  ///< 0 for plain bytes, which may stand for anything
    int lanes = 0;         ///< 1 for a scalar, more for a vector, 0 for a struct
    PixelType scalar = PixelType::uint8;
};

template <class T>
struct TypeOf {
    static constexpr ValueType get() {
        if constexpr (std::is_arithmetic_v<T>) {
            return {sizeof(T), 1, pixel_type_of<T>()};
        } else {
            return {sizeof(T)};
        }
    }
};

template <>
struct TypeOf<std::byte> {
    static constexpr ValueType get() { return {}; }
};

template <class T, std::size_t N>
struct TypeOf<std::array<T, N>> {
    static constexpr ValueType get() {
        constexpr ValueType element = TypeOf<T>::get();
        return {sizeof(T) * N, element.lanes == 1 ? static_cast<int>(N) : 0, element.scalar};
    }
};

/// One argument of a launch. It points at the caller's object, and lives only for the call.
struct Argument {
    enum class Kind { value, integer, buffer, counted_buffer, texture, sampler, local };

    Kind kind = Kind::value;
    ValueType type{};
    const void* object = nullptr;
    std::uint64_t number = 0;  ///< an integer's bits, or the bytes of local memory
    bool negative = false;
};

template <class T>
struct Counted {
    const Buffer<T>& buffer;
};

template <class T>
struct Local {
    std::size_t count;
};

/// A struct whose type is not known.
struct Bytes {
    const void* data;
    std::size_t count;
};

template <class T>
inline constexpr std::size_t slots_of = 1;
template <class T>
inline constexpr std::size_t slots_of<Counted<T>> = 2;

template <class T>
void append(Argument*& next, const T& value) {
    static_assert(!std::is_pointer_v<T> && !std::is_array_v<T> && !std::is_null_pointer_v<T>,
                  "a kernel cannot take a host pointer: pass the value itself, or a Buffer");
    static_assert(std::is_trivially_copyable_v<T>, "pass a number, a plain struct, a Buffer or a Texture");
    if constexpr (std::is_enum_v<T>) {
        append(next, static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_same_v<T, bool>) {
        append(next, static_cast<int>(value));
    } else if constexpr (std::is_integral_v<T>) {
        const bool negative = std::is_signed_v<T> && static_cast<std::int64_t>(value) < 0;
        *next++ = {Argument::Kind::integer, TypeOf<T>::get(), nullptr, static_cast<std::uint64_t>(value),
                   negative};
    } else {
        *next++ = {Argument::Kind::value, TypeOf<T>::get(), &value};
    }
}

inline void append(Argument*& next, const Bytes& bytes) {
    *next++ = {Argument::Kind::value, {bytes.count}, bytes.data};
}

inline void append(Argument*& next, const Memory& memory) {
    *next++ = {memory.is_texture() ? Argument::Kind::texture : Argument::Kind::buffer, {}, &memory};
}

inline void append(Argument*& next, const RawBuffer& buffer) {
    append(next, static_cast<const Memory&>(buffer));
}

template <class T>
void append(Argument*& next, const Buffer<T>& buffer) {
    *next++ = {Argument::Kind::buffer, TypeOf<T>::get(), static_cast<const Memory*>(&buffer)};
}

template <class T>
void append(Argument*& next, const Counted<T>& counted) {
    *next++ = {Argument::Kind::counted_buffer, TypeOf<T>::get(), static_cast<const Memory*>(&counted.buffer)};
    append(next, counted.buffer.size());
}

template <class T>
void append(Argument*& next, const Local<T>& local) {
    *next++ = {Argument::Kind::local, TypeOf<T>::get(), nullptr, local.count * sizeof(T)};
}

inline void append(Argument*& next, const Texture& texture) {
    append(next, static_cast<const Memory&>(texture));
}

inline void append(Argument*& next, const Sampler& sampler) {
    *next++ = {Argument::Kind::sampler, {}, &sampler};
}

}  // namespace volfilter::detail
#pragma GCC visibility pop
