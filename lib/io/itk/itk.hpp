#pragma once

#include <memory>
#include <span>
#include <string>

#include "io/format.hpp"
#include "itk/protocol.hpp"

/// The formats that go through the ITK module.
namespace volfilter::io::with_itk {

using itk_module::Codec;

/// A file, or a folder of numbered pictures.
std::shared_ptr<Source> open_with_module(Codec codec, const std::string& path, const ReadOptions& options);
std::shared_ptr<Sink> create_with_module(Codec codec, const std::string& path, const WriteOptions& options);

// ITK misreads what these microscopes write, so it only writes their formats.
std::shared_ptr<Source> open_biorad(const std::string& path, const ReadOptions& options);
std::shared_ptr<Source> open_lsm(const std::string& path, const ReadOptions& options);

/// The entry of `itk_formats` for a codec.
const Format& format_of(Codec codec);

/// One slice, with no place in the world.
constexpr bool is_picture(Codec codec) {
    return codec == Codec::bmp || codec == Codec::jpeg || codec == Codec::jpeg2000;
}

/// Turns vectors whose components adjoin from LPS into RAS, or back.
void flip_vectors(std::span<std::byte> voxels, PixelType type, std::int64_t channels);

}  // namespace volfilter::io::with_itk
