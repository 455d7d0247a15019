#pragma once

#include <vector>

#include "frameworks/wide/bits.hpp"
#include "graph/hooks.hpp"

namespace volfilter::frameworks::wide {

/// Finds a code for each 64-bit value of some volumes, in the native type that stands in for theirs. Codes
/// sort as the values do, and have their signs.
///
/// *Plain* magnitudes need no memory: zero, integers below 2^30, and floats from 2^-64 to 2^64 that `float32`
/// holds. Infinity and NaN stay as they are. Every other magnitude is an *entry*. The bits of a code are
/// those of the plain magnitude at or below it, plus the number of entries so far. So with no entries, as for
/// most labels and scans, codes are the values themselves.
class Dictionary final : public Reduction, public TakesRoom, public TakesWideVoxels {
public:
    /// The code of `fill` is known from the start.
    Dictionary(PixelType type, double fill, std::int64_t voxels, std::string step);

    PixelType type() const { return type_; }
    double fill() const { return fill_; }
    double code_of_fill() const;
    /// Those that it has, or until it has finished, those that it may come to have.
    std::size_t size() const { return codes_.empty() ? capacity_ : codes_.size(); }
    /// Of the entries in order. The first is zero.
    const std::vector<std::uint64_t>& magnitudes() const { return magnitudes_; }
    const std::vector<std::uint32_t>& codes() const { return codes_; }
    /// For unsigned integers.
    std::uint64_t value_of_code(std::uint32_t code) const;

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    std::size_t take_room(const Room& room) override;
    std::size_t host_memory() const override;
    /// A partial value is magnitudes that are not plain.
    Partial run(const Launch& launch) const override;
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override;
    void finish(Messages& messages) override;

private:
    std::uint32_t plain_code(std::uint64_t magnitude) const;
    std::uint32_t code_of_anchor() const;
    std::size_t batch() const;
    void sort_in();

    PixelType type_;
    double fill_;
    /// The fill's magnitude if its code could depend on the entries, and else 0. It is then an entry, with a
    /// code that leaves room for all others.
    std::uint64_t anchor_;
    std::size_t most_needed_;
    std::size_t capacity_ = 0;
    std::string step_;
    std::vector<std::uint64_t> magnitudes_{0};
    std::vector<std::uint64_t> unsorted_;
    std::vector<std::uint32_t> codes_;
};

}  // namespace volfilter::frameworks::wide
