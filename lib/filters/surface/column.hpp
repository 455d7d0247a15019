#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "device/transfer.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

namespace volfilter::surface {

/// Numbers of vertices, of triangles or of rows.
struct Stretch {
    std::size_t begin = 0;
    std::size_t end = 0;

    std::size_t size() const { return end - begin; }
};

/// One array of a mesh, in memory or in a scratch file.
template <class T>
class Column {
public:
    void hold(std::size_t count) {
        held_.reserve(count);
        system::prefer_huge_pages(held_.data(), count * sizeof(T));
        held_.resize(count);
    }
    void spool(const std::string& scratch) { file_ = File::scratch(system::scratch_folder(scratch)); }

    /// False if it has been given no place, as the labels of an iso-surface.
    bool exists() const { return file_ || !held_.empty(); }
    bool is_spooled() const { return file_.has_value(); }
    std::vector<T>& held() { return held_; }

    void read(std::size_t first, std::span<T> into) const {
        file_.value().read_at(first * sizeof(T), std::as_writable_bytes(into));
    }
    /// Valid until `spare` changes.
    std::span<const T> view(const Stretch& part, std::vector<T>& spare) const {
        if (!file_) return std::span(held_).subspan(part.begin, part.size());
        spare.resize(part.size());
        read(part.begin, spare);
        return spare;
    }
    void write(std::size_t first, std::span<const T> values) {
        if (file_) return file_->write_at(first * sizeof(T), std::as_bytes(values));
        std::copy(values.begin(), values.end(), held_.data() + first);
    }

private:
    std::vector<T> held_;
    std::optional<File> file_;
};

/// A part of a column where kernels can reach it. On a CPU that is the column's own memory, if it has any.
template <class T>
class Staged {
public:
    /// With `MapMode::discard`, kernels only write it.
    Staged(const Device& device, Column<T>& column, const Stretch& part, MapMode mode)
        : column_(column), part_(column.exists() ? part : Stretch{}), buffer_(place(device)) {
        if (mode == MapMode::discard || is_lent_ || bytes() == 0) return;
        if (!column_.is_spooled()) {
            buffer_.write_bytes(held(), bytes(), nullptr).get();
            return;
        }
        RawMapping mapping = mapped(MapMode::discard);
        column_.read(part_.begin, {reinterpret_cast<T*>(mapping.span().data), part_.size()});
        mapping.unmap();
        transfer::fence(device).get();
    }

    const RawBuffer& buffer() const { return buffer_; }

    /// Brings what kernels have written into the column.
    void put_back() const {
        if (bytes() == 0) return;
        if (!is_lent_ && !column_.is_spooled()) return buffer_.read_bytes(held(), bytes(), nullptr).get();
        RawMapping mapping = mapped(MapMode::read);
        if (!is_lent_) column_.write(part_.begin, {reinterpret_cast<T*>(mapping.span().data), part_.size()});
        mapping.unmap();
        transfer::fence(buffer_.device()).get();
    }

private:
    std::size_t bytes() const { return part_.size() * sizeof(T); }
    T* held() const { return column_.held().data() + part_.begin; }
    Extent as_row() const { return {static_cast<std::int64_t>(bytes()), 1, 1}; }
    RawMapping mapped(MapMode mode) const { return {buffer_, mode, {{}, as_row()}}; }

    RawBuffer place(const Device& device) {
        if (bytes() > 0 && !column_.is_spooled() && transfer::works_in_place(device.info())) {
            const Loan<VoxelSpan> loan{
                VoxelSpan::packed(reinterpret_cast<std::byte*>(held()), PixelType::uint8, as_row()), {}};
            const auto lent = transfer::lend(device, loan);
            is_lent_ = lent.has_value();
            if (lent) return {device, lent->memory.state()};
        }
        return transfer::working_buffer(device, std::max(bytes(), sizeof(T)));
    }

    Column<T>& column_;
    Stretch part_;
    bool is_lent_ = false;
    RawBuffer buffer_;
};

}  // namespace volfilter::surface
