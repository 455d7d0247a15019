#pragma once

#include <memory>

#include "volfilter/buffer.hpp"
#include "volfilter/sink.hpp"
#include "volfilter/texture.hpp"

/// Buffers and textures as the ends of a run: `denoise.run(as_source(scan, info), as_sink(smooth, info))`.
///
/// A run takes its turn after the commands enqueued so far. Unless its options name devices, it runs on the
/// device of these objects, and uses their voxels where they lie. It cannot write to an object that it reads.
#pragma GCC visibility push(default)
namespace volfilter {

/// The buffer begins with the voxels that `info` describes: one frame, unscaled, of up to 32 bits, packed
/// with x fastest.
std::shared_ptr<Source> as_source(const RawBuffer& buffer, const VolumeInfo& info);
std::shared_ptr<Source> as_source(const Texture& texture);

/// The result must have this extent and type. Its voxels are kept, and by a texture its geometry too, if that
/// is known. A run that fails may have written some of them.
std::shared_ptr<Sink> as_sink(const RawBuffer& buffer, const VolumeInfo& info);
std::shared_ptr<Sink> as_sink(const Texture& texture);

/// Streams a source of one frame into a texture, as steps would see its values. `use` lends an array or an
/// uncompressed file as it lies; `alloc` reads, or inflates, slab by slab straight into the mapped image.
/// The texture is read-only if it stands on such memory, and writable otherwise.
Texture load_texture(const Device& device, const std::shared_ptr<Source>& source,
                     HostMemory strategy = HostMemory::automatic, Texels texels = Texels::automatic);

}  // namespace volfilter
#pragma GCC visibility pop
