#include <algorithm>
#include <cstring>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "io/common/flat/deflater.hpp"
#include "io/common/losses.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/itk/itk.hpp"
#include "io/itk/staging.hpp"
#include "itk/module.hpp"
#include "platform/pending_file.hpp"
#include "platform/system.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::io::with_itk {
namespace {

/// The volume's own type, or else the widest that the format has.
PixelType type_to_store(Codec codec, const VolumeInfo& info) {
    using enum PixelType;
    if (codec == Codec::hdf5) return info.type;
    std::vector<PixelType> types{uint8};
    if (codec == Codec::minc) types = {uint8, int8, uint16, int16, uint32, int32, float32, float64};
    if (codec == Codec::gipl) types = {uint8, int8, uint16, int16, float32, float64};
    if (codec == Codec::biorad || codec == Codec::lsm || (codec == Codec::jpeg2000 && info.channels == 1))
        types = {uint8, uint16};
    return std::ranges::count(types, info.type) > 0 ? info.type : types.back();
}

void require_room(Codec codec, const VolumeInfo& info, const std::string& path) {
    const auto lacks = [&](bool is_so, std::string_view what, std::string_view remedy) {
        if (is_so) refuse("{} cannot hold {}; {}", path, what, remedy);
    };
    if (codec == Codec::hdf5) return;
    if (codec == Codec::minc) {
        // ITK takes up to three values of a voxel for channels, and more for time points.
        lacks(info.times > 1 && info.channels > 1, "both time points and channels",
              "pick with --time or --channel");
        lacks(info.channels > 3, "more than three channels", "pick one with --channel, or write .h5 or .nii");
        lacks(info.times == 2 || info.times == 3, "a series of under four time points",
              "pick one with --time, or write .h5 or .nii");
        return;
    }
    lacks(is_picture(codec) && info.extent.z > 1, "more than one slice", "use 'project z' or 'crop'");
    lacks(codec != Codec::gipl && info.times > 1, "time points", "pick one with --time");
    const bool has_colour = is_picture(codec) || codec == Codec::lsm;
    lacks(info.channels != 1 && !(has_colour && info.channels == 3),
          has_colour ? "other than one channel or three" : "channels", "pick one with --channel");
    const std::int64_t longest = codec == Codec::jpeg ? 65500 : 65535;
    lacks(std::max({info.extent.x, info.extent.y, info.extent.z, info.times}) > longest,
          fmt::format("more than {} voxels along an axis", longest), "write another format");
    lacks(codec == Codec::jpeg && (info.content == Content::labels || info.content == Content::mask),
          "labels or a mask, as JPEG changes values", "write .png");
}

/// Collects the voxels in a scratch file. ITK then writes them in private, and what it wrote is read back and
/// compared, since most of its writers do not notice a failure.
class ModuleSink final : public Sink {
public:
    ModuleSink(Codec codec, std::string path, WriteOptions options)
        : codec_(codec), path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }

    void begin(const VolumeInfo& info) override {
        require_room(codec_, info, path_);
        warn_of_lost_metadata(info, "itk.", path_, options_);
        if (codec_ == Codec::gipl && !info.meaning.gradients.empty())
            warn(options_.on_warning, "{} cannot hold the gradient table; it is left out", path_);
        info_ = info;
        info_.type = type_to_store(codec_, info);
        image_ = {.extent = info.extent,
                  .times = info.times,
                  .channels = info.channels,
                  .type = info_.type,
                  .affine = codec_ == Codec::minc ? info.geometry.affine : flip_lps(info.geometry.affine),
                  .spacing_known = info.geometry.spacing_known,
                  .time_step = info.time_step};
        if (is_picture(codec_) || !info.geometry.spacing_known) image_.affine = Geometry{}.affine;
        const bool by_volume = codec_ == Codec::hdf5 && info.times > 1;
        image_.slab_depth =
            by_volume ? info.extent.z : itk_module::slab_depth_for(image_.slice_bytes(), info.extent.z);
        module_ = std::make_unique<itk_module::Module>("cannot write " + path_);
        output_ = std::make_unique<PendingFile>(path_, info.readers);
        spool_ = std::make_unique<File>(File::scratch(system::scratch_folder(options_.scratch)));
    }

    /// Only HDF5 is written in parts. The libraries copy what they are given, JPEG 2000's into 32 bits.
    Layout layout() const override {
        const std::size_t whole =
            codec_ == Codec::hdf5 ? 0 : image_.bytes() * (codec_ == Codec::jpeg2000 ? 6 : 3);
        return {.working_memory =
                    itk_module::module_bytes + 6 * image_.slice_bytes() * image_.slab_depth + whole};
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        const VoxelFile file{*spool_, 0, info_};
        if (voxels.type == info_.type) return file.write(frame, region, voxels);
        const Extent extent{region.extent.x, region.extent.y, 1};
        std::vector<std::byte> bytes(voxel_count(extent) * size_of(info_.type));
        const auto slice = VoxelSpan::packed(bytes.data(), info_.type, extent);
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            for (std::int64_t y = 0; y < extent.y; ++y)
                convert(voxels.row(y, z), voxels.type, slice.row(y, 0), extent.x);
            file.write(frame, {{region.start.x, region.start.y, region.start.z + z}, extent}, slice);
        }
    }

    void flush() override {
        if (!spool_) return;
        // ITK goes by the name. It does not check what it gzips, so that is left to `deliver`.
        const std::string name = text::lower(path_);
        Staging staging(path_, options_.scratch);
        const std::string written = staging.place(
            fmt::format("volume{}", name.ends_with(".j2k") ? ".j2k" : format_of(codec_).extensions[0]));
        encode(written);
        verify(written);
        spool_.reset();
        deliver(written, name.ends_with(".gz"));
    }

    void commit() override {
        flush();
        output_->commit();
        discard();
    }

    void discard() noexcept override {
        module_.reset();
        spool_.reset();
        output_.reset();
    }

private:
    void convert(const std::byte* from, PixelType type, std::byte* to, std::int64_t count) const {
        const long double lowest = lowest_value(info_.type);
        const long double highest = highest_value(info_.type);
        visit_type(info_.type, [&]<class To>(To stored) {
            for (std::int64_t i = 0; i < count; ++i) {
                const long double value = visit_type(type, [&](auto own) {
                    std::memcpy(&own, from + i * sizeof own, sizeof own);
                    return static_cast<long double>(own);
                });
                if (value >= lowest && value <= highest) stored = static_cast<To>(value);
                if (static_cast<long double>(stored) != value) {
                    refuse("{0} holds {1}, and cannot hold the value {2}; use 'rescale' or 'cast {1}' first",
                           path_, to_string(info_.type), value);
                }
                std::memcpy(to + i * sizeof stored, &stored, sizeof stored);
            }
        });
    }

    /// Calls `use` with each slab, and a span in which one channel of it fits.
    template <class Use>
    void for_each_slab(Use use) const {
        std::vector<std::byte> bytes(image_.slice_bytes() / info_.channels * image_.slab_depth);
        for (std::int64_t time = 0; time < info_.times; ++time) {
            for (std::int64_t z = 0; z < info_.extent.z; z += image_.slab_depth) {
                const Extent extent{info_.extent.x, info_.extent.y,
                                    std::min(image_.slab_depth, info_.extent.z - z)};
                use(time, Region{{0, 0, z}, extent}, VoxelSpan::packed(bytes.data(), info_.type, extent));
            }
        }
    }

    void encode(const std::string& written) {
        // An attribute in HDF5, as MINC's are, holds 64 KiB.
        const std::string key = meaning_key(info_, codec_ == Codec::minc ? 60000 : std::string::npos);
        if (codec_ == Codec::minc) warn_of_cut_key(key, meaning_key(info_), path_, options_);
        module_->ask(itk_module::Request::create_image, codec_, written, image_, key);
        std::vector<std::byte> woven;
        for_each_slab([&](std::int64_t time, const Region& slab, const VoxelSpan& plane) {
            woven.resize(plane.voxel_bytes() * info_.channels);
            for (std::int64_t channel = 0; channel < info_.channels; ++channel) {
                VoxelFile{*spool_, 0, info_}.read(channel * info_.times + time, slab, plane);
                visit_type(info_.type, [&]<class T>(T) {
                    const std::int64_t step = info_.channels;
                    std::byte* to = woven.data() + channel * sizeof(T);
                    for (std::size_t at = 0, end = plane.voxel_bytes(); at < end; at += sizeof(T))
                        std::memcpy(to + at * step, plane.data + at, sizeof(T));
                });
            }
            if (codec_ == Codec::minc && info_.content == Content::vectors)
                flip_vectors(woven, info_.type, info_.channels);
            module_->put(itk_module::Request::write_slab,
                         itk_module::Slab{time, slab.start.z, slab.extent.z});
            module_->send(woven);
            module_->await_answer();
        });
        module_.reset();
    }

    /// Empty unless it holds what it should.
    std::optional<VolumeInfo> read_back(const std::string& written) const {
        const std::shared_ptr<Source> source = format_of(codec_).open(written, {.scratch = options_.scratch});
        const VolumeInfo& found = source->info();
        bool same = found.extent == info_.extent && found.type == info_.type && found.times == info_.times &&
                    found.channels == info_.channels;
        std::vector<std::byte> bytes;
        for_each_slab([&](std::int64_t time, const Region& slab, const VoxelSpan& meant) {
            bytes.resize(meant.voxel_bytes());
            for (std::int64_t frame = time; same && frame < info_.frames(); frame += info_.times) {
                VoxelFile{*spool_, 0, info_}.read(frame, slab, meant);
                source->read(frame, slab, VoxelSpan::packed(bytes.data(), info_.type, slab.extent));
                same = codec_ == Codec::jpeg || std::memcmp(bytes.data(), meant.data, bytes.size()) == 0;
            }
        });
        return same ? std::optional(found) : std::nullopt;
    }

    void verify(const std::string& written) const {
        std::optional<VolumeInfo> found;
        try {
            found = read_back(written);
        } catch (const FileError&) {
            found.reset();  // its message would be about a file that the user does not know
        }
        if (!found) {
            refuse(
                "cannot write {}: what ITK wrote does not read back the same; is the disk of --scratch full?",
                path_);
        }
        if (is_picture(codec_) || !found->geometry.spacing_known) return;
        if (!info_.geometry.spacing_known) {
            warn(options_.on_warning, "{} must have a spacing, and gets 1mm", path_);
        } else if (!same_grid(found->geometry, info_.geometry, info_.extent)) {
            warn(options_.on_warning, "{} cannot hold the volume's place in the world, and opens with {}",
                 path_, to_string(found->geometry));
        }
    }

    void deliver(const std::string& written, bool gzips) {
        File file = File::open(written);
        std::optional<flat::Deflater> deflater;
        if (gzips) deflater.emplace(output_->file(), flat::Compression::gzip, file.size());
        std::vector<std::byte> block(1 << 20);
        while (const std::size_t count = file.read(block)) {
            const std::span<const std::byte> bytes(block.data(), count);
            deflater ? deflater->write(bytes) : output_->file().write(bytes);
        }
        if (deflater) deflater->finish();
        output_->seal();
    }

    Codec codec_;
    std::string path_;
    WriteOptions options_;
    VolumeInfo info_;  // as it is stored
    itk_module::Image image_;
    std::unique_ptr<itk_module::Module> module_;
    std::unique_ptr<PendingFile> output_;
    std::unique_ptr<File> spool_;
};

}  // namespace

std::shared_ptr<Sink> create_with_module(Codec codec, const std::string& path, const WriteOptions& options) {
    return std::make_shared<ModuleSink>(codec, path, options);
}

}  // namespace volfilter::io::with_itk
