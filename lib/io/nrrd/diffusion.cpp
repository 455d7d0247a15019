#include "io/nrrd/diffusion.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/flat/text_header.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io::flat::nrrd {
namespace {

std::vector<double> finite_numbers(std::string value, std::size_t count) {
    std::ranges::replace(value, ',', ' ');
    std::vector<double> numbers;
    for (const std::string_view word : text::words(value)) {
        numbers.push_back(text::to_number(word).value_or(NAN));
        if (!std::isfinite(numbers.back())) return {};
    }
    return numbers.size() == count ? numbers : std::vector<double>();
}

/// The gradient whose outer product is nearest to xx, xy, xz, yy, yz and zz. Its square is the trace.
Vec3<double> gradient_of_matrix(const std::vector<double>& b) {
    const Affine matrix{{{b[0], b[1], b[2], 0}, {b[1], b[3], b[4], 0}, {b[2], b[4], b[5], 0}}};
    const double trace = b[0] + b[3] + b[5];
    Vec3<double> axis;
    if (!(trace > 0)) return axis;
    axis[b[0] >= std::max(b[3], b[5]) ? 0 : b[3] >= b[5] ? 1 : 2] = 1;
    for (int round = 0; round < 64; ++round) {  // the power method, which one large eigenvalue makes quick
        axis = turned(matrix, axis);
        const double scale = std::sqrt(trace) / std::hypot(axis.x, axis.y, axis.z);
        axis = {axis.x * scale, axis.y * scale, axis.z * scale};
    }
    return axis;
}

/// One for each time point, or none if the keys do not give just that.
std::vector<Vec3<double>> stored_gradients(const Keys& keys, std::int64_t times) {
    std::map<std::int64_t, Vec3<double>> given;
    std::map<std::int64_t, std::int64_t> repeats;
    for (const auto& [name, value] : keys) {
        const std::size_t bar = name.rfind('_');
        const std::optional<std::int64_t> place = text::to_integer(std::string_view(name).substr(bar + 1));
        const std::string kind = text::lower(name.substr(0, bar));
        if (!place) continue;
        if (kind == "nex") repeats[*place] = text::to_integer(text::trim(value)).value_or(0);
        if (kind != "gradient" && kind != "b-matrix") continue;
        const std::vector<double> numbers = finite_numbers(value, kind == "gradient" ? 3 : 6);
        if (numbers.empty()) return {};
        given[*place] = kind == "gradient" ? Vec3<double>{numbers[0], numbers[1], numbers[2]}
                                           : gradient_of_matrix(numbers);
    }
    std::vector<Vec3<double>> all;
    for (const auto& [place, gradient] : given) {
        const std::int64_t count = repeats.contains(place) ? repeats[place] : 1;
        if (place != std::ssize(all) || count < 1 || count > std::min<std::int64_t>(times - place, 1 << 10))
            return {};
        all.insert(all.end(), count, gradient);
    }
    return std::ssize(all) == times ? all : std::vector<Vec3<double>>();
}

}  // namespace

bool has_gradient_keys(const VolumeInfo& info) {
    return !keys_after(std::string(key_prefix) + "DWMRI_", info).empty();
}

bool read_gradients(const Affine& frame_to_ras, const std::string& file, const ReadOptions& options,
                    VolumeInfo& info) {
    const std::string prefix = std::string(key_prefix) + "DWMRI_";
    Keys keys = keys_after(prefix, info);
    if (keys.empty()) return false;
    for (const auto& entry : keys) info.metadata.erase(prefix + entry.first);
    info.metadata.erase(std::string(key_prefix) + "modality");

    const std::vector<double> nominal = finite_numbers(keys["b-value"], 1);
    const std::vector<Vec3<double>> stored = stored_gradients(keys, info.times);
    const auto length_of = [](const Vec3<double>& v) { return std::hypot(v.x, v.y, v.z); };
    double longest = 0;
    for (const Vec3<double>& gradient : stored) longest = std::max(longest, length_of(gradient));
    // Programs that pick time points often copy all keys, and the voxels are none the worse for it.
    if (stored.empty() || nominal.empty() || nominal[0] < 0 || !std::isfinite(longest) ||
        !inverse(frame_to_ras)) {
        warn(options.on_warning,
             "{} has no gradient table: its DWMRI keys do not give one for its {} time points", file,
             info.times);
        return true;
    }
    for (const Vec3<double>& gradient : stored) {
        Meaning::Gradient& entry = info.meaning.gradients.emplace_back();
        const Vec3<double> in_ras = turned(frame_to_ras, gradient);
        if (!std::isnormal(length_of(in_ras))) continue;
        entry.b_value = std::round(nominal[0] * std::pow(length_of(gradient) / longest, 2) * 1e6) / 1e6;
        for (int axis = 0; axis < 3; ++axis) entry.direction[axis] = in_ras[axis] / length_of(in_ras);
    }
    return true;
}

bool write_gradients(const std::vector<Meaning::Gradient>& table, const Affine& ras_to_frame, Keys& keys) {
    double greatest = 0;
    bool says_all = true;
    for (const auto& [b_value, direction] : table) {
        if (direction != Vec3<double>{}) greatest = std::max(greatest, b_value);
        says_all = says_all && (b_value == 0 || direction != Vec3<double>{});
    }
    keys["modality"] = "DWMRI";
    keys["DWMRI_b-value"] = number_text(greatest);
    for (std::size_t i = 0; i < table.size(); ++i) {
        const double length = greatest > 0 ? std::sqrt(table[i].b_value / greatest) : 0;
        const Vec3<double> along = turned(ras_to_frame, table[i].direction);
        keys[fmt::format("DWMRI_gradient_{:04}", i)] =
            fmt::format("{} {} {}", number_text(along.x * length), number_text(along.y * length),
                        number_text(along.z * length));
    }
    return says_all;
}

}  // namespace volfilter::io::flat::nrrd
