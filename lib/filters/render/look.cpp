#include "filters/render/look.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "filters/render/camera.hpp"

namespace volfilter::render {
namespace {

template <std::size_t N>
using Curve = std::vector<std::array<double, N>>;

/// The extinction of a layer whose opacity is 1.
constexpr double densest = 16;
/// So many units make the greatest extinction. The sum of all entries then fits an int.
constexpr double extinction_units = 500'000;
/// Entries before the first point and after the last, so that both ends have their level values.
constexpr double spare_entries = 2;

/// Reads a curve at values that rise.
template <std::size_t N>
class Follower {
public:
    explicit Follower(const Curve<N>& curve)
        : next_(curve.data()), first_(next_), end_(next_ + curve.size()) {}

    /// All is 1 on a curve with no points.
    void go_to(double value, double* parts) {
        while (next_ != end_ && (*next_)[0] <= value) ++next_;
        if (first_ == end_) return void(std::fill_n(parts, N - 1, 1.0));
        const double* const low = (next_ == first_ ? next_ : next_ - 1)->data();
        const double* const high = (next_ == end_ ? next_ - 1 : next_)->data();
        const double share = low == high ? 0 : (value - low[0]) / (high[0] - low[0]);
        for (std::size_t i = 1; i < N; ++i) parts[i - 1] = low[i] + share * (high[i] - low[i]);
    }

private:
    const std::array<double, N>* next_;
    const std::array<double, N>* first_;
    const std::array<double, N>* end_;
};

/// The values between which a curve is not level. Where it is everywhere, the first is the greater.
template <std::size_t N>
std::pair<double, double> changing_part(const Curve<N>& curve) {
    std::pair<double, double> part{INFINITY, -INFINITY};
    for (std::size_t i = 1; i < curve.size(); ++i) {
        if (std::equal(curve[i].begin() + 1, curve[i].end(), curve[i - 1].begin() + 1)) continue;
        part = {std::min(part.first, curve[i - 1][0]), curve[i][0]};
    }
    return part;
}

/// What the table has to cover. Colours matter only where something is seen.
std::pair<double, double> covered_values(const Transfer& transfer) {
    auto [low, high] = changing_part(transfer.opacity);
    const auto [first_colour, last_colour] = changing_part(transfer.colour);
    if (transfer.opacity.front()[1] > 0) low = std::min(low, first_colour);
    if (transfer.opacity.back()[1] > 0) high = std::max(high, last_colour);
    if (low > high) low = high = 0;
    if (low == high) high += low == 0 ? 1e-3 : std::abs(low) * 1e-3;
    return {low, high};
}

double thickness_of(const Transfer& transfer, double finest_spacing) {
    if (!transfer.thickness) return finest_spacing < 0.05 ? finest_spacing : 1;
    const Length& length = *transfer.thickness;
    return length.unit() == Unit::vox ? length.values().x * finest_spacing : length.in_millimetres().x;
}

double extinction_of(double opacity) {
    return opacity <= 0 ? 0 : opacity >= 1 ? densest : std::min(-std::log1p(-opacity), densest);
}

template <std::size_t N>
void require_curve(const Curve<N>& curve, const char* name) {
    for (std::size_t i = 0; i < curve.size(); ++i) {
        const double value = curve[i][0];
        if (!(std::abs(value) <= FLT_MAX / 8))
            throw ArgumentError(
                fmt::format("the {} has a point at {}, which is no usable value", name, value));
        if (i > 0 && value < curve[i - 1][0])
            throw ArgumentError(
                fmt::format("the {} has its point at {} after that at {}", name, value, curve[i - 1][0]));
        for (std::size_t part = 1; part < N; ++part) {
            if (curve[i][part] >= 0 && curve[i][part] <= 1) continue;
            throw ArgumentError(
                fmt::format("the {} at {} is {}, and not from 0 to 1", name, value, curve[i][part]));
        }
    }
}

/// Once the sums are there.
void tabulate_inverse(Shading& shading) {
    const std::uint32_t* const sums = shading.table.data();
    std::uint32_t* const levels = shading.table.data() + (Shading::words - Shading::entries);
    Look& look = shading.look;
    look.first_extinction = static_cast<float>(sums[1]);
    look.last_extinction = static_cast<float>(sums[Shading::entries] - sums[Shading::entries - 1]);
    look.first_run = look.first_extinction > 0 ? 1 / look.first_extinction : 0;
    look.last_run = look.last_extinction > 0 ? 1 / look.last_extinction : 0;
    look.total = static_cast<float>(sums[Shading::entries]);
    if (look.total == 0) return;
    look.root_scale = static_cast<float>(Shading::entries - 1) / std::sqrt(look.total);
    for (std::size_t i = 0, entry = 0; i < Shading::entries; ++i) {
        const double root = static_cast<double>(i) / (Shading::entries - 1);
        const double sum = root * root * sums[Shading::entries];
        while (sums[entry + 1] < sum || sums[entry + 1] == 0) ++entry;
        const double level =
            static_cast<double>(entry) + (sum - sums[entry]) / (sums[entry + 1] - sums[entry]);
        levels[i] = std::bit_cast<std::uint32_t>(static_cast<float>(level));
    }
}

void tabulate_gradients(const Curve<2>& curve, const Setting& setting, double levels_per_value,
                        Shading& shading) {
    if (std::ranges::all_of(curve, [](const auto& point) { return point[1] == 1; })) return;
    const double last = changing_part(curve).second;
    const double width = (last > 0 ? last : 1) / (Shading::gradient_entries - 2);
    shading.look.gradient_scale = static_cast<float>(
        std::clamp<double>(setting.mean_spacing / (levels_per_value * width), 1e-30, 1e15));
    Follower factors(curve);
    for (std::size_t i = 0; i < Shading::gradient_entries; ++i) {
        double factor = 0;
        factors.go_to(width * static_cast<double>(i), &factor);
        shading.table[2 * Shading::entries + 1 + i] =
            std::bit_cast<std::uint32_t>(static_cast<float>(factor));
    }
}

}  // namespace

Setting::Setting(const VolumeInfo& volume, double density, const Meaning::Colour& background)
    : finest_spacing(render::finest_spacing(volume)),
      diameter(diameter_of(volume)),
      density(density),
      background(background) {
    const Vec3<double> spacing = volume.geometry.spacing();
    mean_spacing = (spacing.x + spacing.y + spacing.z) / 3;
}

void require_sound(const Transfer& transfer) {
    if (transfer.opacity.empty()) throw ArgumentError("the opacity has no points");
    require_curve(transfer.opacity, "opacity");
    require_curve(transfer.colour, "colour");
    require_curve(transfer.gradient_opacity, "opacity for gradients");
    for (const double share : {transfer.ambient, transfer.diffuse, transfer.specular}) {
        if (!(share >= 0 && share <= 100))
            throw ArgumentError(fmt::format("{} is no share of the light", share));
    }
    if (!(transfer.shininess >= 0 && transfer.shininess <= 1e4))
        throw ArgumentError(fmt::format("the shininess is {}, and not from 0 to 10000", transfer.shininess));
    if (!(transfer.fade >= 0 && transfer.fade <= 1))
        throw ArgumentError(fmt::format("the fade is {}, and not from 0 to 1", transfer.fade));
    if (transfer.thickness && !(thickness_of(transfer, 1) >= 1e-12 && thickness_of(transfer, 1) <= 1e12))
        throw ArgumentError("the thickness must be above 0, and finite");
}

Shading tabulate(const Transfer& transfer, const Setting& setting) {
    const auto [low, high] = covered_values(transfer);
    // Entries are no finer than floats are, for the kernels to find them.
    const double width = std::max({(high - low) / (Shading::entries - 1 - 2 * spare_entries),
                                   std::abs(low) * FLT_EPSILON, 1.0 / FLT_MAX * 2});
    const double greatest =
        extinction_of(std::ranges::max(transfer.opacity, {}, [](auto point) { return point[1]; })[1]);
    const auto& [red, green, blue] = setting.background;
    Shading shading{{.low = static_cast<float>(low - (spare_entries + 0.5) * width),
                     .scale = static_cast<float>(1 / width),
                     .first_visible = FLT_MAX,
                     .quantum = static_cast<float>(greatest / extinction_units * setting.density /
                                                   thickness_of(transfer, setting.finest_spacing)),
                     // A thousandth of the table for each voxel.
                     .faint = static_cast<float>(Shading::entries * 1e-3 / setting.finest_spacing),
                     .ambient = static_cast<float>(transfer.ambient),
                     .diffuse = static_cast<float>(transfer.diffuse),
                     .specular = static_cast<float>(transfer.specular),
                     .shininess = static_cast<float>(transfer.shininess),
                     .fade = static_cast<float>(transfer.fade),
                     .depth_scale = static_cast<float>(2 / setting.diameter),
                     .background = static_cast<float>(red | green << 8 | blue << 16)},
                    std::vector<std::uint32_t>(Shading::words)};

    std::uint32_t* const sums = shading.table.data();
    std::uint32_t* const colours = sums + Shading::entries + 1;
    Follower opacities(transfer.opacity);
    Follower hues(transfer.colour);
    const double units = greatest > 0 ? extinction_units / greatest : 0;
    for (std::size_t i = 0; i < Shading::entries; ++i) {
        const double value = low + (static_cast<double>(i) - spare_entries) * width;
        double opacity = 0;
        std::array<double, 3> colour{};
        opacities.go_to(value, &opacity);
        hues.go_to(value, colour.data());
        sums[i + 1] = sums[i] + static_cast<std::uint32_t>(std::lrint(extinction_of(opacity) * units));
        for (int part = 0; part < 3; ++part)
            colours[i] |= static_cast<std::uint32_t>(std::lrint(colour[part] * 255)) << 8 * part;
        if (sums[i] == 0 && sums[i + 1] > 0)
            shading.look.first_visible = i == 0 ? -FLT_MAX : static_cast<float>(i);
    }
    tabulate_inverse(shading);
    tabulate_gradients(transfer.gradient_opacity, setting, 1 / width, shading);
    return shading;
}

}  // namespace volfilter::render
