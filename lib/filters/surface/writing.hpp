#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "filters/surface/store.hpp"

namespace volfilter::surface {

static_assert(std::endian::native == std::endian::little, "as all of these formats are");

/// What the writer of each format works with. They write in order, so the file may be a pipe.
struct Writing {
    void put(std::string_view text) const { put(std::span(text)); }
    template <class T>
    void put(std::span<T> values) const {
        messages.check();
        file.write(std::as_bytes(values));
    }
    template <class T>
    void put(const Column<T>& column, std::size_t count) const {
        for_each_piece(column, {0, count}, [&](std::size_t, std::span<const T> piece) { put(piece); });
    }

    /// The label's own name as one line of UTF-8, or else "label_7".
    std::string name_of(std::uint32_t label) const;
    Meaning::Colour colour_of(std::uint32_t label) const;
    /// Throws unless the format has room for the mesh.
    void require_room(bool has_room) const;

    const MeshStore& mesh;
    const Meaning& meaning;
    const Allowance& allowance;
    Messages& messages;
    File& file;
};

void write_stl(const Writing& to);
void write_ply(const Writing& to);
void write_obj(const Writing& to);
void write_vtp(const Writing& to);
void write_glb(const Writing& to);

}  // namespace volfilter::surface
