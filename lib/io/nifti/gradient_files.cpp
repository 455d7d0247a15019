#include "io/nifti/gradient_files.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/text.hpp"
#include "io/common/flat/text_header.hpp"
#include "io/common/forwarding_sink.hpp"
#include "io/common/messages.hpp"
#include "io/nifti/nifti.hpp"
#include "platform/pending_file.hpp"

namespace volfilter::io::flat::nifti {
namespace {

using NumberRows = std::vector<std::vector<double>>;

constexpr std::array<std::string_view, 6> volume_endings{".nii",    ".nii.gz", ".hdr",
                                                         ".hdr.gz", ".img",    ".img.gz"};

/// Empty for a name that has none of NIfTI's endings.
std::string stem_of(const std::string& path) {
    for (const std::string_view ending : volume_endings) {
        if (has_extension(path, ending)) return path.substr(0, path.size() - ending.size());
    }
    return {};
}

/// The file of that stem and ending, which is in small letters unless only capitals exist.
std::string with_ending(const std::string& stem, std::string_view ending) {
    const std::string capitals = replace_extension(stem + ".X", 2, ending);
    const std::string small = stem + std::string(ending);
    return !file_exists(small) && file_exists(capitals) ? capitals : small;
}

/// From FSL's axes to RAS.
Affine fsl_axes(const Geometry& geometry) {
    if (!inverse(geometry.affine)) return Geometry{}.affine;
    Affine axes = nearest_rotation(geometry.with_spacing({1, 1, 1}).affine);
    const double sign = determinant(axes) > 0 ? -1 : 1;
    for (auto& row : axes) row[0] *= sign;
    return axes;
}

NumberRows read_number_rows(const std::string& path) {
    Input input(path);
    if (input.size().value_or(0) > 64 << 20) refuse("{} is too large for a gradient table", path);
    NumberRows rows;
    while (std::optional<std::string> line = input.line()) {
        std::ranges::replace_if(
            *line, [](char c) { return c == ',' || c == ';'; }, ' ');
        for (const std::string_view part : text::split(*line, '\r')) {
            std::vector<double> row;
            for (const std::string_view word : text::words(part.substr(0, part.find('#')))) {
                const std::optional<double> number = text::to_number(word);
                if (!number || std::isinf(*number))
                    refuse("{} holds '{}', which is not a number", path, printable(word, 24));
                row.push_back(std::isnan(*number) ? 0 : *number);  // some give NaN for no direction
            }
            if (!row.empty()) rows.push_back(std::move(row));
        }
    }
    return rows;
}

/// With directions along FSL's axes.
std::vector<Meaning::Gradient> read_fsl_table(const std::string& bval, const std::string& bvec) {
    std::vector<Meaning::Gradient> table;
    for (const std::vector<double>& row : read_number_rows(bval)) {
        for (const double b_value : row) {
            if (b_value < 0) refuse("{} holds a negative b-value", bval);
            table.push_back({b_value});
        }
    }
    const NumberRows rows = read_number_rows(bvec);
    const auto is_of = [&](std::size_t count, std::size_t length) {
        return rows.size() == count &&
               std::ranges::all_of(rows, [&](const auto& row) { return row.size() == length; });
    };
    const bool is_transposed = !is_of(3, table.size());
    if (is_transposed && !is_of(table.size(), 3))
        refuse("{} does not hold 3 numbers for each of the {} b-values in {}", bvec, table.size(), bval);
    for (std::size_t i = 0; i < table.size(); ++i) {
        auto& [b_value, direction] = table[i];
        for (int axis = 0; axis < 3; ++axis) direction[axis] = is_transposed ? rows[i][axis] : rows[axis][i];
        const double length = std::hypot(direction.x, direction.y, direction.z);
        if (length == 0) continue;
        for (int axis = 0; axis < 3; ++axis) direction[axis] /= length;
        // More than rounding: scanners get several shells from one b-value by shorter vectors.
        if (length < 0.95) b_value *= length * length;
    }
    return table;
}

/// Whether the two files say the volume's table, however they spell it.
bool say_table_of(const VolumeInfo& info, const std::string& bval, const std::string& bvec) {
    const Affine axes = fsl_axes(info.geometry);
    const auto agree = [&](const Meaning::Gradient& found, const Meaning::Gradient& own) {
        const Vec3<double> apart = turned(axes, found.direction) - own.direction;
        return std::abs(found.b_value - own.b_value) <= 1e-6 * own.b_value &&
               std::hypot(apart.x, apart.y, apart.z) <= 1e-6;
    };
    try {
        return std::ranges::equal(read_fsl_table(bval, bvec), info.meaning.gradients, agree);
    } catch (const FileError&) {
        return false;
    }
}

/// The texts of .bval and .bvec, which are empty if there is no table.
std::array<std::string, 2> fsl_texts(const VolumeInfo& info) {
    if (std::ssize(info.meaning.gradients) != info.times) return {};
    const Affine from_ras = inverse(fsl_axes(info.geometry)).value_or(Affine{});
    std::array<std::string, 4> rows;
    for (const auto& [b_value, direction] : info.meaning.gradients) {
        const Vec3<double> along = turned(from_ras, direction);
        const std::array numbers{b_value, along.x, along.y, along.z};
        for (std::size_t i = 0; i < rows.size(); ++i)
            rows[i] += (rows[i].empty() ? "" : " ") + number_text(std::round(numbers[i] * 1e10) / 1e10);
    }
    return {rows[0] + '\n', fmt::format("{}\n{}\n{}\n", rows[1], rows[2], rows[3])};
}

class GradientFilesSink final : public ForwardingSink {
public:
    GradientFilesSink(std::shared_ptr<Sink> sink, std::string stem)
        : ForwardingSink(std::move(sink)),
          stem_(std::move(stem)),
          paths_{with_ending(stem_, ".bval"), with_ending(stem_, ".bvec")} {}

    std::vector<SideFile> foresee(const VolumeInfo& info) override {
        texts_ = fsl_texts(info);
        const std::size_t found = existing().size();
        // Half of a table is none, and may be another volume's.
        are_right_ = texts_[0].empty() ? found == 0 || (found == 1 && namesake())
                                       : found == 2 && say_table_of(info, paths_[0], paths_[1]);
        const std::optional<std::string> bystander = found == 0 && !are_right_ ? namesake() : std::nullopt;
        return {{paths_[0], texts_[0], bystander}, {paths_[1], texts_[1], bystander}};
    }

    void begin(const VolumeInfo& info) override {
        pending_.clear();
        VolumeInfo bare = info;
        bare.meaning.gradients.clear();
        ForwardingSink::begin(bare);
        foresee(info);
        if (are_right_ || texts_[0].empty()) return;
        for (std::size_t i = 0; i < texts_.size(); ++i) {
            pending_.push_back(std::make_unique<PendingFile>(paths_[i], info.readers));
            pending_.back()->file().write(as_bytes(texts_[i]));
            pending_.back()->seal();
        }
    }

    // The table goes first, so that new voxels never lie beside an old one.
    void commit() override {
        flush();
        for (const std::string& stale : texts_[0].empty() ? changing() : std::vector<std::string>()) {
            std::error_code error;
            std::filesystem::remove(stale, error);
            if (error) refuse("cannot remove {}, which is out of date: {}", stale, error.message());
        }
        for (const auto& file : std::exchange(pending_, {})) file->commit();
        ForwardingSink::commit();
    }

    void discard() noexcept override {
        pending_.clear();
        ForwardingSink::discard();
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> all = ForwardingSink::files();
        std::ranges::copy(changing(), std::back_inserter(all));
        return all;
    }

    std::optional<std::string> foreign_file() const override {
        const std::vector<std::string> tables = existing();
        if (!are_right_ && !tables.empty() && namesake()) return tables.front();
        return ForwardingSink::foreign_file();
    }

private:
    std::vector<std::string> existing() const {
        std::vector<std::string> found;
        std::ranges::copy_if(paths_, std::back_inserter(found), file_exists);
        return found;
    }

    /// The files that are to be written or removed.
    std::vector<std::string> changing() const {
        if (are_right_) return {};
        return texts_[0].empty() ? existing() : std::vector(paths_.begin(), paths_.end());
    }

    /// Another volume that the two files speak for.
    std::optional<std::string> namesake() const {
        const std::vector<std::string> own = ForwardingSink::files();
        for (const std::string_view ending : volume_endings) {
            std::string other = with_ending(stem_, ending);
            if (file_exists(other) && std::ranges::count(own, other) == 0) return other;
        }
        return std::nullopt;
    }

    std::string stem_;
    std::array<std::string, 2> paths_;
    std::array<std::string, 2> texts_;
    /// Whether what lies there is to be left as it is.
    bool are_right_ = false;
    std::vector<std::unique_ptr<PendingFile>> pending_;
};

}  // namespace

std::vector<std::string> read_gradient_files(const std::string& path, const ReadOptions& options,
                                             VolumeInfo& info) {
    const std::string stem = stem_of(path);
    const std::string bval = with_ending(stem, ".bval");
    const std::string bvec = with_ending(stem, ".bvec");
    const bool has_bval = file_exists(bval);
    if (stem.empty() || (!has_bval && !file_exists(bvec))) return {};
    if (!has_bval || !file_exists(bvec)) {
        warn(options.on_warning, "{} has no gradient table, since {} is missing", path,
             has_bval ? bvec : bval);
        return {has_bval ? bval : bvec};
    }
    try {
        std::vector<Meaning::Gradient> table = read_fsl_table(bval, bvec);
        if (info.times == 1 && info.channels == std::ssize(table) && info.content == Content::intensity)
            std::swap(info.times, info.channels);  // as ITK writes a series
        if (std::ssize(table) != info.times)
            refuse("{} has {} b-values, but {} has {} time points", bval, table.size(), path, info.times);
        const Affine axes = fsl_axes(info.geometry);
        for (Meaning::Gradient& gradient : table) gradient.direction = turned(axes, gradient.direction);
        info.meaning.gradients = std::move(table);
    } catch (const FileError& error) {
        if (!options.lenient)
            refuse_without("lenient", "{}; give --lenient to go on without gradients", error.what());
        warn(options.on_warning, "{}; the gradients are left out", error.what());
    }
    return {bval, bvec};
}

std::shared_ptr<Sink> with_gradient_files(std::shared_ptr<Sink> sink, const std::string& path) {
    std::string stem = stem_of(path);
    return stem.empty() ? sink : std::make_shared<GradientFilesSink>(std::move(sink), std::move(stem));
}

}  // namespace volfilter::io::flat::nifti
