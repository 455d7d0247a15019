#include "filters/measurement/tally.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <vector>

#include "filters/measurement/ranks.hpp"

namespace volfilter {
namespace {

using LongNumber = std::vector<std::uint64_t>;

bool is_less(Tally a, Tally b) {
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

/// `larger` and `smaller` have one length.
LongNumber long_difference(Tally larger, Tally smaller) {
    LongNumber result(larger.size());
    std::uint64_t borrow = 0;
    for (std::size_t i = 0; i < larger.size(); ++i) {
        const std::uint64_t word = larger[i] - smaller[i] - borrow;
        result[i] = word & UINT32_MAX;
        borrow = word >> 63;
    }
    return result;
}

LongNumber long_product(Tally a, Tally b) {
    LongNumber result(a.size() + b.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (a[i] == 0) continue;
        std::uint64_t carried = 0;
        for (std::size_t j = 0; j < b.size(); ++j) {
            carried = (carried >> 32) + result[i + j] + a[i] * b[j];
            result[i + j] = carried & UINT32_MAX;
        }
        result[i + b.size()] = carried >> 32;
    }
    return result;
}

/// Adds `digits` times two to the power of `place`.
void add_at(std::uint64_t* sum, std::uint64_t digits, unsigned place) {
    const unsigned shift = place % 32;
    sum += place / 32;
    sum[0] += digits << shift & UINT32_MAX;
    sum[1] += digits << shift >> 32;
    sum[2] += digits >> 1 >> (63 - shift);
}

}  // namespace

long double value_of_sum(Tally sum) {
    while (!sum.empty() && sum.back() == 0) sum = sum.first(sum.size() - 1);
    const std::size_t size = sum.size();
    if (size <= 2) return size == 0 ? 0 : size == 1 ? sum[0] : sum[0] | sum[1] << 32;
    const int spare = std::countl_zero(static_cast<std::uint32_t>(sum.back()));
    const std::uint64_t third = sum[size - 3] << spare;
    const std::uint64_t leading = (sum[size - 1] << 32 | sum[size - 2]) << spare | third >> 32;
    // The last bit stands for all that follow, which breaks a false tie.
    const bool more = (third & UINT32_MAX) != 0 ||
                      std::any_of(sum.begin(), sum.end() - 3, [](std::uint64_t word) { return word != 0; });
    return std::ldexp(static_cast<long double>(leading | (more ? 1 : 0)),
                      32 * static_cast<int>(size - 2) - spare);
}

std::string MomentWords::options() const {
    return fmt::format("-DVALUE_BITS={} -DVALUE_SIGNED={:d} -DVALUE_FLOAT={:d}", 8 * size_of(type),
                       lowest_value(type) < 0, !is_integer(type));
}

void MomentWords::add_wide(std::uint64_t* tally, std::uint64_t value) const {
    namespace wide = frameworks::wide;
    std::uint64_t digits = wide::magnitude_of(value, type);
    const bool is_float = type == PixelType::float64;
    if (is_float && digits > wide::infinity_bits) {
        ++tally[4];
        return;
    }
    const std::uint64_t rank = rank_of_wide(value, type);
    tally[0] = std::max(tally[0], ~rank);
    tally[1] = std::max(tally[1], rank);
    ++tally[2];
    if (digits == 0 || !wide::is_finite(value, type)) return;

    const unsigned place = is_float ? std::max<unsigned>(digits >> 52, 1) - 1 : 0;
    digits -= std::uint64_t{place} << 52;
    add_at(tally + 6 + (wide::is_negative(value, type) ? sum : 0), digits, place);
    __extension__ const auto square = static_cast<unsigned __int128>(digits) * digits;
    add_at(tally + 6 + 2 * sum, static_cast<std::uint64_t>(square), 2 * place);
    add_at(tally + 6 + 2 * sum, static_cast<std::uint64_t>(square >> 64), 2 * place + 64);
}

Moments::Moments(const MomentWords& words, Tally tally)
    : count(count_at(tally, 2)), nans(count_at(tally, 4)) {
    least = greatest = mean = deviation = root_mean_square = std::nan("");
    if (count == 0) return;
    least = exact_value_of_rank(complement_of_rank(tally[0], words.type), words.type);
    greatest = exact_value_of_rank(tally[1], words.type);
    if (std::isinf(least) || std::isinf(greatest)) {
        sum = mean = static_cast<double>(least == greatest ? least : least + greatest);
        root_mean_square = HUGE_VAL;
        return;
    }

    const Tally positive = tally.subspan(6, words.sum);
    const Tally negative = tally.subspan(6 + words.sum, words.sum);
    const Tally squares = tally.subspan(6 + 2 * words.sum, words.squares);
    const bool is_negative = is_less(positive, negative);
    const LongNumber size =
        is_negative ? long_difference(negative, positive) : long_difference(positive, negative);
    const long double unit = is_integer(words.type) ? 1 : is_native(words.type) ? 0x1p-149L : 0x1p-1074L;
    const long double total = value_of_sum(size) * (is_negative ? -unit : unit);
    sum = is_integer(words.type) && !is_native(words.type) ? total : static_cast<double>(total);
    mean = static_cast<double>(total / count);
    root_mean_square = static_cast<double>(std::sqrt(value_of_sum(squares) / count) * unit);
    // count * squares - sum^2 is exact, so nothing cancels.
    const LongNumber spread =
        long_difference(long_product(tally.subspan(2, 2), squares), long_product(size, size));
    deviation = static_cast<double>(std::sqrt(value_of_sum(spread)) * unit / count);
}

}  // namespace volfilter
