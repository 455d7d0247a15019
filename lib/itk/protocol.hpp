#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "volfilter/geometry.hpp"
#include "volfilter/pixel_type.hpp"

/// What the library and its ITK module, the program in apps/itk, say to each other. The module answers the
/// start and each request with a text, which is empty unless it says what went wrong, and then the results.
namespace volfilter::itk_module {

/// The module's one argument. It changes with anything in this file.
inline constexpr const char* protocol_version = "2";

enum class Request : std::uint8_t {
    open_image,      ///< Codec, path, whether to trust paths -> Image, key
    read_slab,       ///< Slab -> voxels
    create_image,    ///< Codec, path, Image, key
    write_slab,      ///< Slab, voxels. They come in order, and the last one ends the file.
    load_transform,  ///< path of an HDF5 file or nothing, count, each Member -> count, each Part and its
                     ///< vectors
    save_transform,  ///< path of an HDF5 file, count, each Member and the floats that stand for its
                     ///< parameters
};

enum class Codec : std::uint8_t { biorad, bmp, bruker, gipl, hdf5, jpeg, jpeg2000, lsm, minc, stimulate };

/// The channels of a voxel adjoin, and time runs slowest.
struct Image {
    Extent extent{1, 1, 1};
    std::int64_t times = 1;
    std::int64_t channels = 1;
    PixelType type = PixelType::uint8;
    /// Into the file's own world, whichever that is.
    Affine affine{};
    bool spacing_known = true;
    double time_step = 0;
    /// How many slices to ask for at a time.
    std::int64_t slab_depth = 1;
    /// What the module holds while it reads.
    std::uint64_t held_bytes = 0;

    std::size_t slice_bytes() const { return extent.x * extent.y * channels * size_of(type); }
    std::size_t bytes() const { return slice_bytes() * extent.z * times; }
};

/// Whole slices of one time point.
struct Slab {
    std::int64_t time = 0;
    std::int64_t z = 0;
    std::int64_t depth = 1;
};

/// Slices enough for a request to be worth its cost.
constexpr std::int64_t slab_depth_for(std::size_t slice_bytes, std::int64_t slices) {
    const auto fitting = static_cast<std::int64_t>((std::size_t{4} << 20) / slice_bytes);
    return fitting < 1 ? 1 : fitting < slices ? fitting : slices;
}

/// One transform, as ITK's files hold it.
struct Member {
    std::string kind;  ///< such as "AffineTransform_double_3_3"
    std::vector<double> parameters{};
    std::vector<double> fixed{};
    /// A MINC file of displacements, in place of the numbers.
    std::string grid{};
};

/// A member in the form in which it is applied. Unless it is a matrix, a float for each point of its grid
/// follows, one dimension after another.
struct Part {
    enum class Kind : std::int32_t { matrix, field, spline };

    Kind kind = Kind::matrix;
    std::int32_t dimensions = 3;
    std::int64_t order = 0;  ///< of a spline
    /// The matrix, or the way from an index of the grid to its point.
    Affine affine = Geometry{}.affine;
    Extent extent{1, 1, 1};
};

/// One end of the connection. Both are on one machine, so values travel as their bytes.
class Wire {
public:
    virtual ~Wire() = default;
    virtual void send(std::span<const std::byte> bytes) = 0;
    virtual void receive(std::span<std::byte> into) = 0;

    template <class... Values>
    void put(const Values&... values) {
        (put_one(values), ...);
    }

    template <class T>
    T get() {
        T value{};
        if constexpr (std::is_trivially_copyable_v<T>) {
            receive(std::as_writable_bytes(std::span(&value, 1)));
        } else if constexpr (std::is_same_v<T, Member>) {
            value = {get<std::string>(), get<std::vector<double>>(), get<std::vector<double>>(),
                     get<std::string>()};
        } else {
            value.resize(get<std::size_t>());
            receive(std::as_writable_bytes(std::span(value)));
        }
        return value;
    }

private:
    template <class T>
    void put_one(const T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            send(std::as_bytes(std::span(&value, 1)));
        } else if constexpr (std::is_same_v<T, Member>) {
            put(value.kind, value.parameters, value.fixed, value.grid);
        } else {
            put(value.size());
            send(std::as_bytes(std::span(value)));
        }
    }
};

}  // namespace volfilter::itk_module
