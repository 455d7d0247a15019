#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "itk_peers.hpp"
#include "measure.hpp"

namespace volfilter::bench {
namespace {

constexpr std::array types{PixelType::uint8, PixelType::int16, PixelType::float32};

struct Work {
    const char* words;
    /// The share of the range by which ITK may differ. Its Gaussians only approximate this one, and truncate.
    double tolerance = 0;
    /// The share of voxels that may differ by more. ITK's Otsu has other bins.
    double outliers = 0;

    Pipeline pipeline() const {
        const std::vector<std::string_view> all = text::words(words);
        return Pipeline::parse({all.begin(), all.end()}, filter_catalogue());
    }
};

constexpr std::array<Work, 6> works{{{"gaussian 2vox", 0.03},
                                     {"median 1vox"},
                                     {"median 2vox"},
                                     {"cast int32"},
                                     {"subtract 7"},
                                     {"threshold otsu", 0, 0.01}}};

void require_agreement(const Work& work, PixelType input, const Volume& ours, const Volume& theirs) {
    const double tolerance = work.tolerance * (input == PixelType::uint8 ? 256 : 2560);
    const std::int64_t count = voxel_count(ours.extent());
    std::int64_t outliers = 0;
    visit_type(ours.type(), [&]<class T>(T) {
        const T* a = ours.data<T>();
        const T* b = theirs.data<T>();
        for (std::int64_t i = 0; i < count; ++i) {
            outliers += std::abs(static_cast<double>(a[i]) - static_cast<double>(b[i])) <= tolerance ? 0 : 1;
        }
    });
    if (static_cast<double>(outliers) > work.outliers * static_cast<double>(count)) {
        throw Error(fmt::format("{} on {}: {} voxels disagree", work.words, to_string(input), outliers));
    }
}

std::vector<Peer> peers_of([[maybe_unused]] const Work& work, [[maybe_unused]] PixelType type) {
#ifdef VOLFILTER_BENCH_ITK
    return itk_peers(work.words, type);
#else
    return {};
#endif
}

}  // namespace

void time_filters(const Settings& settings) {
    fmt::print(
        "| {}^3, host array to new host array | Type | volfilter | ITK's fastest | Times as fast "
        "|\n|---|---|---|---|---|\n",
        settings.side);
    for (const Work& work : works) {
        for (const PixelType type : types) {
            const Volume input = pattern({settings.side, settings.side, settings.side}, type);
            const Pipeline pipeline = work.pipeline();
            const double ours = median_seconds(settings.runs, [&] { pipeline(input); });
            std::string fastest = "|";
            double best = HUGE_VAL;
            for (const Peer& peer : peers_of(work, type)) {
                Volume theirs;
                const double seconds = median_seconds(settings.runs, [&] {
                    theirs = {};
                    theirs = peer.run(input);
                });
                require_agreement(work, type, pipeline(input), theirs);
                if (seconds >= best) continue;
                best = seconds;
                fastest = fmt::format("{:.1f} ms ({}) | {:.1f}", 1e3 * seconds, peer.name, seconds / ours);
            }
            fmt::print("| `{}` | {} | {:.1f} ms | {} |\n", work.words, to_string(type), 1e3 * ours, fastest);
            std::fflush(stdout);
        }
    }
}

void time_paths(const Settings& settings) {
    fmt::print(
        "| {}^3, texture to texture | Type | `--path texture` | `--path buffer` |\n|---|---|---|---|\n",
        settings.side);
    for (const Work& work : {works[0], works[1], works[2]}) {
        for (const PixelType type : types) {
            const Texture input(Device::get_default(),
                                pattern({settings.side, settings.side, settings.side}, type));
            const Pipeline pipeline = work.pipeline();
            const auto run = [&](Path path) { return pipeline(input, {.path = path}); };
            const double sampled = median_seconds(settings.runs, [&] { run(Path::texture); });
            const double direct = median_seconds(settings.runs, [&] { run(Path::buffer); });
            require_agreement({work.words}, type, run(Path::texture).read().get(),
                              run(Path::buffer).read().get());
            fmt::print("| `{}` | {} | {:.2f} ms | {:.2f} ms |\n", work.words, to_string(type), 1e3 * sampled,
                       1e3 * direct);
        }
    }
}

}  // namespace volfilter::bench
