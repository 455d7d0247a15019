// ScanImage writes the saved channels of each frame in turn, then the frames of a slice, then the slices of a
// volume and the frames that it takes while the focus flies back. Its settings say how many there are of
// each.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/python_json.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace {

/// Lines such as "SI.hChannels.channelSave = [1;2]", by their names without the version's prefix.
class ScanSettings {
public:
    void add(std::string text) {
        if (text.starts_with('{'))
            return add_json("", parse_python_json(text, "a TIFF's description"));  // version 2015
        std::ranges::replace(text, '\r', '\n');
        for (const std::string_view line : text::split(text, '\n')) {
            const std::size_t equals = line.find('=');
            if (equals != std::string_view::npos)
                set(text::trim(line.substr(0, equals)), text::trim(line.substr(equals + 1)));
        }
    }

    /// The value of the first of the names that is there. Versions differ in them.
    std::string_view word(std::string_view names) const {
        for (const std::string_view name : text::words(names)) {
            if (const auto found = values_.find(name); found != values_.end()) return found->second;
        }
        return {};
    }
    bool is_on(std::string_view names) const { return word(names) == "true" || word(names) == "1"; }
    bool is_off(std::string_view names) const { return word(names) == "false" || word(names) == "0"; }

    /// The finite numbers of a matrix, row by row.
    std::vector<double> numbers(std::string_view names) const {
        std::string list(word(names));
        std::ranges::replace_if(
            list, [](char c) { return std::strchr("[]{};,", c) != nullptr; }, ' ');
        std::vector<double> found;
        for (const std::string_view one : text::words(list)) {
            if (const auto number = text::to_number(one); number && std::isfinite(*number))
                found.push_back(*number);
        }
        return found;
    }
    double number(std::string_view names) const {
        const std::vector<double> found = numbers(names);
        return found.empty() ? 0 : found[0];
    }
    /// 0 if it is not there, or is infinite.
    std::int64_t count(std::string_view names) const {
        return static_cast<std::int64_t>(std::clamp(number(names), 0.0, 1e9));
    }

private:
    void set(std::string_view name, std::string_view value) {
        for (const std::string_view prefix : {"scanimage.", "SI.", "SI4.", "SI5."}) {
            if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
        }
        values_.try_emplace(std::string(name), value);
    }

    void add_json(const std::string& name, const nlohmann::json& value) {
        if (value.is_discarded()) return;
        if (!value.is_object()) return set(name, value.dump(-1, ' ', true));
        for (const auto& [key, inner] : value.items())
            add_json(name.empty() ? key : fmt::format("{}.{}", name, key), inner);
    }

    std::map<std::string, std::string, std::less<>> values_;
};

/// From 2016 on the settings follow the header of a BigTIFF, after a magic number, a version and two sizes.
std::string settings_in_header(const File& file) {
    std::array<std::uint32_t, 4> fields{};
    if (file.size() < 32) return {};
    file.read_at(16, std::as_writable_bytes(std::span(fields)));
    if (fields[0] != 0x07030301 || fields[2] > std::min<std::uint64_t>(file.size() - 32, 16 << 20)) return {};
    std::string text(fields[2], '\0');
    file.read_at(32, std::as_writable_bytes(std::span(text)));
    return text.substr(0, text.find('\0'));
}

/// What one volume is made of, in frames as they are saved.
struct ScanVolume {
    std::int64_t averaged = 1;  ///< scanned frames in each
    std::int64_t slices = 1;
    std::int64_t per_slice = 1;
    std::int64_t flyback = 0;

    std::int64_t frames() const { return slices * per_slice + flyback; }
};

ScanVolume scan_volume(const ScanSettings& settings, std::int64_t frames) {
    ScanVolume volume;
    volume.averaged = std::max<std::int64_t>(
        1, settings.count("hScan2D.logAverageFactor acqNumAveragedFrames state.acq.numAvgFramesSave"));
    const std::int64_t per_slice =
        settings.count("hStackManager.framesPerSlice acqNumFrames state.acq.numberOfFrames") /
        volume.averaged;
    std::int64_t slices = settings.count(
        "hStackManager.actualNumSlices hStackManager.numSlices stackNumSlices state.acq.numberOfZSlices");
    if (slices == 0 && per_slice > 0) slices = frames / per_slice;
    if (slices <= 1 || settings.is_off("hStackManager.enable")) return volume;

    volume.slices = slices;
    const std::string_view mode = settings.word("hStackManager.stackMode");
    if (mode.empty() ? !settings.is_on("hFastZ.enable fastZEnable") : mode != "'fast'") {
        if (per_slice == 0) volume.slices = 1;  // it never leaves the first
        volume.per_slice = std::max<std::int64_t>(per_slice, 1);
    } else if (const std::int64_t all = settings.count("hStackManager.numFramesPerVolumeWithFlyback");
               all > 0) {
        volume.per_slice = std::max<std::int64_t>(per_slice, 1);
        volume.flyback = std::max<std::int64_t>(all / volume.averaged - slices * volume.per_slice, 0);
    } else if (!settings.is_off("hFastZ.discardFlybackFrames fastZDiscardFlybackFrames")) {
        volume.flyback = settings.count("hFastZ.numDiscardFlybackFrames fastZNumDiscardFrames");
    }
    return volume;
}

/// Puts the pages into ImageJ's order, without those of the flyback.
void arrange_scan(const ScanSettings& settings, ScanVolume volume, std::int64_t channels, Stack& stack,
                  const ReadOptions& options) {
    const std::int64_t pages = std::ssize(stack.pages);
    // A long acquisition goes on in further files, which may begin within a volume.
    const std::int64_t before =
        std::max<std::int64_t>(settings.count("frameNumbers") - 1, 0) / volume.averaged;
    const std::int64_t skipped = (volume.frames() - before % volume.frames()) % volume.frames();
    const std::int64_t frames = pages / channels - skipped;
    const std::int64_t volumes =
        (frames + volume.flyback) / volume.frames();  // the last may lack its flyback
    const std::string described = fmt::format("volumes of {} channels, {} slices and {} frames for each",
                                              channels, volume.slices, volume.per_slice);
    if (volumes < 1) {
        if (skipped > 0 || frames < volume.per_slice) return give_up_axes(stack, described, options);
        volume.slices = frames / volume.per_slice;
    }
    if (skipped > 0 || pages % channels != 0 || frames > volumes * volume.frames()) {
        refuse_unless_lenient(options,
                              fmt::format("{} describes {}, but its {} pages begin or end within one",
                                          stack.files[0], described, pages),
                              "reads what is whole");
    }
    stack.order = "CZT";
    stack.counts = {{1, 1, volume.slices, std::max<std::int64_t>(volumes, 1) * volume.per_slice, channels}};
    std::vector<Page> ordered;
    for (std::int64_t time = 0; time < stack.counts['T']; ++time) {
        for (std::int64_t z = 0; z < volume.slices; ++z) {
            const std::int64_t frame = skipped + time / volume.per_slice * volume.frames() +
                                       z * volume.per_slice + time % volume.per_slice;
            std::copy_n(stack.pages.begin() + frame * channels, channels, std::back_inserter(ordered));
        }
    }
    stack.pages = std::move(ordered);
}

void read_scan_calibration(const ScanSettings& settings, const ScanVolume& volume, Stack& stack) {
    // Frames of one slice are as far apart as any two, and those of different volumes further.
    const std::int64_t step = volume.per_slice == 1                   ? volume.frames()
                              : stack.counts['T'] == volume.per_slice ? 1
                                                                      : 0;
    if (volume.slices == 1 || volume.per_slice > 1 || settings.is_on("hFastZ.enable"))
        stack.time_step =
            settings.number("hRoiManager.scanFramePeriod") * static_cast<double>(step * volume.averaged);

    const std::vector<double> corners = settings.numbers("hRoiManager.imagingFovUm");
    if (corners.size() != 8 || settings.is_on("hRoiManager.mroiEnable")) return;
    const PageFormat& format = stack.pages[0].format;
    stack.spacing.x = std::hypot(corners[2] - corners[0], corners[3] - corners[1]) * 1e-3 /
                      static_cast<double>(format.width);
    stack.spacing.y = std::hypot(corners[4] - corners[2], corners[5] - corners[3]) * 1e-3 /
                      static_cast<double>(format.height);
    if (volume.slices > 1 && settings.word("hStackManager.stackDefinition") != "'arbitrary'")
        stack.spacing.z =
            std::abs(settings.number("hStackManager.actualStackZStepSize hStackManager.stackZStepSize")) *
            1e-3;
}

}  // namespace

std::optional<Stack> scanimage_stack(TiffFile& file, const ReadOptions& options) {
    ScanSettings settings;
    for (const std::string& text : {settings_in_header(file.file()), file.software(), file.description()})
        settings.add(text);
    const std::vector<double> saved = settings.numbers("hChannels.channelSave channelsSave");
    const std::int64_t channels =
        saved.empty() ? settings.count("state.acq.numberOfChannelsSave") : std::ssize(saved);
    if (channels == 0) return {};

    Stack stack{.files = {file.file().name()}, .pages = file.pages()};
    pick_image({{}}, stack.files[0], options);
    stack.metadata["info.format"] = "ScanImage TIFF";
    const ScanVolume volume = scan_volume(settings, std::ssize(stack.pages) / channels);
    arrange_scan(settings, volume, channels, stack, options);
    read_scan_calibration(settings, volume, stack);

    // {'Channel 1' 'Channel 2'} has its names at the odd places between the quotes.
    const std::vector<std::string_view> names = text::split(settings.word("hChannels.channelName"), '\'');
    for (const double channel : saved) {
        if (channel >= 1 && 2 * channel < static_cast<double>(names.size()))
            stack.meaning.channel_names.emplace_back(names[2 * static_cast<std::size_t>(channel) - 1]);
    }
    return stack;
}

}  // namespace volfilter::io
