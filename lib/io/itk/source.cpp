#include <cmath>
#include <cstring>
#include <limits>

#include "io/common/chunked/folder.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/itk/door.hpp"
#include "itk/module.hpp"
#include "itk/slab_source.hpp"

namespace volfilter::io::with_itk {
namespace {

/// One file at a time, open in the module.
class OpenImage {
public:
    OpenImage(Codec codec, const std::string& path, const ReadOptions& options)
        : codec_(codec), options_(options), staging_(path, options.scratch) {
        turn_to(path);
    }

    const itk_module::Image& image() const { return image_; }
    const std::string& key() const { return key_; }
    const Admitted& admitted() const { return admitted_; }

    void turn_to(const std::string& path) {
        if (path == path_) return;
        path_.clear();
        admitted_ = admit(codec_, path, staging_, options_);
        admitted_.path = std::filesystem::absolute(admitted_.path);
        failure_ = fmt::format("cannot read {} as {}", path, format_of(codec_).name);
        open();
        path_ = path;
    }

    void read(const itk_module::Slab& slab, std::span<std::byte> into) {
        if (!module_ || !module_->is_ready()) open();
        if (image_.slice_bytes() * slab.depth != into.size())
            refuse("{} has changed since it was opened", path_);
        module_->ask(itk_module::Request::read_slab, slab);
        module_->receive(into);
    }

    void close() { module_.reset(); }

private:
    void open() {
        if (!module_ || !module_->is_ready()) module_ = std::make_unique<itk_module::Module>(failure_);
        module_->set_failure(failure_);
        module_->ask(itk_module::Request::open_image, codec_, admitted_.path, options_.trust_paths);
        image_ = module_->get<itk_module::Image>();
        key_ = module_->get<std::string>();
        image_.type = admitted_.type.value_or(image_.type);
    }

    Codec codec_;
    ReadOptions options_;
    Staging staging_;
    std::string path_;
    std::string failure_;
    Admitted admitted_;
    itk_module::Image image_;
    std::string key_;
    std::unique_ptr<itk_module::Module> module_;
};

class ModuleSource final : public itk_module::SlabSource {
public:
    /// `parts` is one file, or a picture for each slice.
    ModuleSource(const VolumeInfo& info, std::unique_ptr<OpenImage> file, std::vector<std::string> parts,
                 bool flips, const std::string& scratch)
        : SlabSource(info, file->image().slab_depth, itk_module::module_bytes + file->image().held_bytes,
                     scratch),
          file_(std::move(file)),
          parts_(std::move(parts)),
          flips_(flips) {}

    std::vector<std::string> files() const override {
        std::vector<std::string> all = parts_;
        for (const std::string& other : file_->admitted().companions) all.push_back(other);
        return all;
    }

private:
    void fetch(const itk_module::Slab& slab, std::span<std::byte> into) override {
        if (parts_.size() == 1) {
            file_->read(slab, into);
            if (flips_) flip_vectors(into, info().type, info().channels);
            return;
        }
        file_->turn_to(parts_[slab.z]);
        const itk_module::Image& slice = file_->image();
        if (slice.extent != Extent{info().extent.x, info().extent.y, 1} || slice.type != info().type ||
            slice.channels != info().channels) {
            refuse("{} differs from {} in size or type, so they are not one volume", parts_[slab.z],
                   parts_[0]);
        }
        file_->read({}, into);
    }

    void release() override { file_->close(); }

    std::unique_ptr<OpenImage> file_;
    std::vector<std::string> parts_;
    bool flips_;
};

std::vector<std::string> parts_of(Codec codec, const std::string& path, const ReadOptions& options) {
    if (!is_folder(path)) return {path};
    if (codec == Codec::bruker) return {std::filesystem::path(path) / "2dseq"};
    const std::vector<std::string> pictures = files_with(path, format_of(codec).extensions);
    if (!is_picture(codec) || pictures.empty()) return {path};
    return numbered_slices(path, pictures, options);
}

}  // namespace

void flip_vectors(std::span<std::byte> voxels, PixelType type, std::int64_t channels) {
    visit_type(type, [&]<class T>(T value) {
        for (std::size_t voxel = 0; voxel < voxels.size(); voxel += channels * sizeof value) {
            for (const std::size_t at : {voxel, voxel + sizeof value}) {
                std::memcpy(&value, &voxels[at], sizeof value);
                if (is_integer(type) &&
                    (std::is_signed_v<T> ? value == std::numeric_limits<T>::min() : value != 0))
                    throw VolumeError("these vectors change sign between LPS and RAS; cast them to float32");
                value = static_cast<T>(-value);
                std::memcpy(&voxels[at], &value, sizeof value);
            }
        }
    });
}

std::shared_ptr<Source> open_with_module(Codec codec, const std::string& path, const ReadOptions& options) {
    std::vector<std::string> parts = parts_of(codec, path, options);
    auto file = std::make_unique<OpenImage>(codec, parts[0], options);
    const itk_module::Image image = file->image();
    VolumeInfo info{
        .extent = image.extent, .type = image.type, .times = image.times, .channels = image.channels};
    if (image.times > 1 && image.time_step > 0 && std::isfinite(image.time_step))
        info.time_step = image.time_step;
    if (is_picture(codec)) {
        // Their dots per inch are meant for a printer.
        info.extent.z = std::ssize(parts);
        if (info.channels == 3 || info.channels == 4) info.content = Content::colour;
        if (is_folder(path))
            info.metadata["info.format"] = fmt::format("folder of {} slices", format_of(codec).name);
    } else if (image.spacing_known && file->admitted().has_spacing) {
        // MINC's world is RAS, though ITK passes it on as if it were LPS.
        info.geometry = flat::checked_geometry(codec == Codec::minc ? image.affine : flip_lps(image.affine),
                                               info.extent, path);
    }
    validate_header(info, path);
    apply_meaning_key(file->key(), info);
    const bool flips = codec == Codec::minc && info.channels > 1 &&
                       options.content.value_or(info.content) == Content::vectors;
    // ITK's transforms and fields refer to the world that it sees. A field that we have turned does not.
    if (codec == Codec::minc) info.metadata["world.itk"] = affine_text(flip_lps(Geometry{}.affine));
    if (flips) info.metadata["world.true"];
    return std::make_shared<ModuleSource>(info, std::move(file), std::move(parts), flips, options.scratch);
}

}  // namespace volfilter::io::with_itk
