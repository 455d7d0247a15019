#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "platform/file.hpp"

namespace volfilter {

/// Any number of pages, all zero at first, of which only some are in memory. The others wait in a scratch
/// file, which is made when the first has to. For one thread at a time.
class Pages {
public:
    static constexpr std::size_t page_bytes = 4096;
    /// It takes this much however little it is allowed.
    static constexpr std::size_t least_memory = 8 * page_bytes;

    Pages(std::size_t memory, std::filesystem::path scratch);

    /// Valid until the next call.
    std::byte* page(std::uint64_t number, bool for_writing) {
        const std::uint64_t place = place_of(number);
        if (place >= slots_.size() || slots_[place].number != number) fetch(place, number);
        Slot& slot = slots_[place];
        slot.changed = slot.changed || for_writing;
        return slot.bytes.get();
    }

private:
    struct Slot {
        std::uint64_t number = UINT64_MAX;
        std::unique_ptr<std::byte[]> bytes;
        bool changed = false;
    };

    /// Each page has one place. The rounds are shifted, so that readers an even distance apart seldom meet.
    std::uint64_t place_of(std::uint64_t number) const {
        return (number + ((number >> place_bits_) * 0x9e3779b97f4a7c15 >> 32)) & ((1ULL << place_bits_) - 1);
    }
    void fetch(std::uint64_t place, std::uint64_t number);

    int place_bits_;
    std::filesystem::path scratch_;
    std::vector<Slot> slots_;
    std::optional<File> file_;
    std::uint64_t pages_in_file_ = 0;
};

/// A table with no end, zero at first, that keeps to a memory budget.
template <class T>
class PagedArray {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= Pages::page_bytes);

public:
    PagedArray(std::size_t memory, std::filesystem::path scratch) : pages_(memory, std::move(scratch)) {}

    T get(std::uint64_t index) {
        T value;
        std::memcpy(&value, address(index, false), sizeof value);
        return value;
    }
    void set(std::uint64_t index, const T& value) { std::memcpy(address(index, true), &value, sizeof value); }

private:
    static constexpr std::size_t per_page = Pages::page_bytes / sizeof(T);

    std::byte* address(std::uint64_t index, bool for_writing) {
        return pages_.page(index / per_page, for_writing) + index % per_page * sizeof(T);
    }

    Pages pages_;
};

}  // namespace volfilter
