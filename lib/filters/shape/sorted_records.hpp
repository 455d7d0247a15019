#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <queue>
#include <span>
#include <tuple>
#include <vector>

#include "platform/file.hpp"
#include "platform/threads.hpp"
#include "volfilter/extend/stage.hpp"

namespace volfilter::shape {

/// Records are plain structs that sort by two words: an `owner`, and a `place` within that.
inline std::uint64_t owner_of(std::int64_t frame, std::uint32_t label) {
    return static_cast<std::uint64_t>(frame) << 32 | label;
}

/// How much of its owner has one value.
struct Weight {
    std::uint64_t owner;
    std::uint64_t place;
    std::uint64_t weight;
};

/// The places from `begin` up to `end`.
struct Stretch {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    std::uint64_t size() const { return end - begin; }
};

/// In place, by the highest byte in which they differ, and so on.
template <class Record>
void sort_records(std::span<Record> records) {
    if (records.size() <= 24) {
        std::ranges::sort(records, {}, [](const Record& one) { return std::pair(one.owner, one.place); });
        return;
    }
    std::uint64_t owners = 0;
    std::uint64_t places = 0;
    for (const Record& one : records) {
        owners |= one.owner ^ records[0].owner;
        places |= one.place ^ records[0].place;
    }
    if (owners == 0 && places == 0) return;
    const auto word = owners != 0 ? &Record::owner : &Record::place;
    const int shift = std::max(static_cast<int>(std::bit_width(owners != 0 ? owners : places)) - 8, 0);
    const auto digit = [&](const Record& one) { return one.*word >> shift & 255; };
    std::array<std::size_t, 257> starts{};
    for (const Record& one : records) ++starts[digit(one) + 1];
    for (std::size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
    std::array<std::size_t, 257> next = starts;
    for (std::size_t own = 0; own < 256; ++own) {
        // Each swap puts one record where it belongs, and none waits for the one before it.
        while (next[own] < starts[own + 1]) {
            for (std::size_t i = next[own]; i < starts[own + 1]; ++i)
                std::swap(records[i], records[next[digit(records[i])]++]);
        }
    }
    const auto sort_part = [&](std::int64_t own) {
        const std::size_t count = starts[own + 1] - starts[own];
        if (count > 1) sort_records(records.subspan(starts[own], count));
    };
    if (records.size() > 1 << 16) return parallel_for(256, sort_part);
    for (int own = 0; own < 256; ++own) sort_part(own);
}

/// Sorts any number of records within a memory budget. Those that pass it are merged in a scratch file.
template <class Record>
class SortedRecords {
public:
    static constexpr std::size_t least_memory = 32 << 10;

    /// Reads them once they are sorted. That is quick as long as it seldom jumps.
    class Reader {
    public:
        explicit Reader(const SortedRecords& from) : from_(&from) {}

        std::uint64_t size() const { return from_->size_; }
        /// Valid until the next call.
        const Record& operator[](std::uint64_t i) {
            if (!from_->file_) return from_->buffer_[i];
            if (i - first_ >= window_.size()) fetch(i);
            return window_[i - first_];
        }
        /// The records from `begin` that have its owner.
        Stretch same_owner(std::uint64_t begin) {
            const std::uint64_t owner = (*this)[begin].owner;
            Stretch own{begin, begin};
            while (own.end < size() && (*this)[own.end].owner == owner) ++own.end;
            return own;
        }
        /// It goes on from the last call, so owners should be asked for in order.
        Stretch owned_by(std::uint64_t owner) {
            if (owner <= last_owner_) passed_ = 0;
            last_owner_ = owner;
            while (passed_ < size() && (*this)[passed_].owner < owner) ++passed_;
            if (passed_ == size() || (*this)[passed_].owner != owner) return {};
            const Stretch own = same_owner(passed_);
            passed_ = own.end;
            return own;
        }

    private:
        void fetch(std::uint64_t first) {
            from_->messages_.check();
            window_.resize(std::min<std::uint64_t>(from_->window(), size() - first));
            from_->file_.value().read_at(first * sizeof(Record), std::as_writable_bytes(std::span(window_)));
            first_ = first;
        }

        const SortedRecords* from_;
        std::vector<Record> window_;
        std::uint64_t first_ = 0;
        std::uint64_t last_owner_ = 0;
        std::uint64_t passed_ = 0;
    };

    SortedRecords(std::size_t memory, std::string scratch, Messages& messages)
        : capacity_(std::max(memory, least_memory) / sizeof(Record)),
          folder_(std::move(scratch)),
          messages_(messages) {
        buffer_.reserve(capacity_);
    }

    void add(const Record& record) {
        if (buffer_.size() == capacity_) spill();
        buffer_.push_back(record);
        ++size_;
    }

    /// After the last record.
    void sort() {
        if (!file_) return sort_records(std::span(buffer_));
        spill();
        buffer_ = std::vector<Record>();
        for (std::uint64_t length = capacity_; length < size_; length *= runs_to_merge()) {
            File merged = File::scratch(folder_);
            for (std::uint64_t first = 0; first < size_; first += length * runs_to_merge())
                merge({first, std::min(size_, first + length * runs_to_merge())}, length, merged);
            file_ = std::move(merged);
        }
    }

private:
    std::size_t window() const { return std::min(capacity_ / 16, (std::size_t{64} << 10) / sizeof(Record)); }
    std::size_t runs_to_merge() const { return capacity_ / window() - 1; }

    void spill() {
        messages_.check();
        if (!file_) file_ = File::scratch(folder_);
        sort_records(std::span(buffer_));
        file_->write(std::as_bytes(std::span(buffer_)));
        buffer_.clear();
    }

    /// Of runs that have that length.
    void merge(const Stretch& all, std::uint64_t length, File& into) const {
        using Next =
            std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;  // a record's two words, and itself
        std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
        std::vector<Reader> readers((all.size() - 1) / length + 1, Reader(*this));
        const auto record_at = [&](std::uint64_t i) { return readers[(i - all.begin) / length][i]; };
        const auto offer = [&](std::uint64_t i) {
            const Record record = record_at(i);
            queue.emplace(record.owner, record.place, i);
        };
        for (std::uint64_t i = all.begin; i < all.end; i += length) offer(i);
        std::vector<Record> merged;
        merged.reserve(window());
        while (!queue.empty()) {
            const std::uint64_t i = std::get<2>(queue.top());
            queue.pop();
            merged.push_back(record_at(i));
            if (i + 1 < all.end && (i + 1 - all.begin) % length != 0) offer(i + 1);
            if (merged.size() < window() && !queue.empty()) continue;
            into.write(std::as_bytes(std::span(merged)));
            merged.clear();
        }
    }

    std::size_t capacity_;
    std::string folder_;
    Messages& messages_;
    std::vector<Record> buffer_;
    std::optional<File> file_;
    std::uint64_t size_ = 0;
};

}  // namespace volfilter::shape
