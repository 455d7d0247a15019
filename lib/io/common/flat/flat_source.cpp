#include "io/common/flat/flat_source.hpp"

#include "io/common/flat/bytes.hpp"
#include "io/common/flat/unwoven.hpp"
#include "io/common/gather.hpp"
#include "io/common/selection.hpp"
#include "platform/system.hpp"
#include "stores/voxel_file.hpp"

namespace volfilter::io::flat {
namespace {

class FlatSource final : public Source, public Checksummed {
public:
    FlatSource(std::string path, VolumeInfo info, Body body, const AxisOrder& order,
               const ReadOptions& options)
        : path_(std::move(path)),
          scratch_(system::scratch_folder(options.scratch)),
          order_(order),
          info_(std::move(info)),
          reader_(std::move(body), info_, options) {
        const Extent& n = info_.extent;
        const std::array<std::int64_t, 5> sizes{n.x, n.y, n.z, info_.times, info_.channels};
        std::uint64_t step = size_of(info_.type);
        Axis previous = x_axis;
        for (const Axis axis : order) {
            steps_[axis] = step;
            step *= sizes[axis];
            if (sizes[axis] == 1) continue;
            planar_ = planar_ && axis >= previous;
            previous = axis;
        }

        const Body& stored = reader_.body();
        const bool binary = stored.encoding != Encoding::ascii && stored.encoding != Encoding::fractions &&
                            stored.encoding != Encoding::half;
        swapped_ = binary && size_of(info_.type) > 1 && stored.big_endian != host_is_big_endian;
        // Frames that are woven together take a pass each. A few cost less than a scratch file.
        const std::int64_t frames = (options.time ? 1 : info_.times) * (options.channel ? 1 : info_.channels);
        if (reader_.is_random()) {
            const std::int64_t in_a_row = steps_[y_axis] / (n.x * size_of(info_.type));
            unweaves_ = !planar_ && std::min(frames, in_a_row) > 8 &&
                        system::has_room_to_spare(scratch_, info_.bytes());
        } else {
            unweaves_ = !planar_ && frames > (reader_.is_pipe() ? 1 : 4);
        }
        info_.metadata["info.encoding"] = std::string(traits_of(stored.encoding).name) +
                                          (binary && stored.big_endian ? ", big-endian" : "");
    }

    const VolumeInfo& info() const override { return info_; }

    Layout layout() const override {
        if (is_voxel_file())
            return {.lending = !swapped_ && voxel_file().can_lend() ? Lending::mapped : Lending::none};
        const std::size_t buffers = window_bytes() + (unweaves_ ? Unwoven::working_memory(info_) : 0);
        if (reader_.is_random()) return {.working_memory = buffers};
        return {.access = Access::sequential,
                .working_memory = buffers + traits_of(reader_.body().encoding).working_memory};
    }

    std::vector<std::string> files() const override {
        if (path_ == "-") return {"/dev/stdin"};  // which a shell may have opened on a file
        std::vector<std::string> paths{path_};
        for (const Piece& piece : reader_.body().pieces) {
            if (piece.path != path_) paths.push_back(piece.path);
        }
        paths.insert(paths.end(), reader_.body().companions.begin(), reader_.body().companions.end());
        return paths;
    }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        // A task of a cluster reads just one frame, which is faster by itself.
        const bool is_only_frame = frame == first_frame_.value_or(frame) && reader_.is_random();
        first_frame_ = first_frame_.value_or(frame);
        if (unweaves_ && !is_only_frame && !unwoven_)
            unwoven_.emplace(reader_, info_, order_, steps_, scratch_);
        const std::uint64_t first = frame / info_.times * steps_[channel_axis] +
                                    frame % info_.times * steps_[time_axis] +
                                    region.start.z * steps_[z_axis] + region.start.y * steps_[y_axis] +
                                    region.start.x * steps_[x_axis];
        const bool whole_rows = planar_ && region.extent.x == info_.extent.x;
        if (unwoven_) {
            unwoven_->read(frame, region, first, into);
        } else if (is_voxel_file()) {
            voxel_file().read(frame, region, into);
        } else if (whole_rows && region.extent.y == info_.extent.y && into.is_packed()) {
            reader_.read_at(first, {into.data, into.voxel_bytes()});
        } else {
            for (std::int64_t z = 0; z < region.extent.z; ++z) {
                const VoxelSpan slice = into.part({{0, 0, z}, {region.extent.x, region.extent.y, 1}});
                if (whole_rows && slice.is_packed()) {
                    reader_.read_at(first + z * steps_[z_axis], {slice.data, slice.voxel_bytes()});
                } else {
                    read_through_window(first + z * steps_[z_axis], slice);
                }
            }
        }
        for (std::int64_t z = 0; swapped_ && z < into.extent.z; ++z) {
            for (std::int64_t y = 0; y < into.extent.y; ++y) {
                swap_bytes({into.row(y, z), into.row_bytes()}, size_of(info_.type));
            }
        }
    }

    Loan<ConstVoxelSpan> lend(std::int64_t frame, const Region& region) override {
        return voxel_file().lend(frame, region);
    }

    void verify_rest() override { reader_.verify(); }

private:
    bool is_voxel_file() const { return planar_ && reader_.is_random() && reader_.body().pieces.size() == 1; }

    VoxelFile voxel_file() const {
        const Piece& piece = reader_.body().pieces[0];
        return {reader_.file(), piece.offset + piece.skip, info_};
    }

    std::size_t window_bytes() const { return std::min<std::size_t>(info_.bytes(), 128 << 10); }

    std::span<std::byte> window() {
        window_.resize(window_bytes());
        return window_;
    }

    /// For rows that do not adjoin, in the file or in memory. A read for each would cost more than a copy.
    void read_through_window(std::uint64_t first, const VoxelSpan& slice) {
        const std::size_t size = size_of(info_.type);
        const std::uint64_t step = steps_[x_axis];
        const std::uint64_t limit =
            first + (slice.extent.y - 1) * steps_[y_axis] + (slice.extent.x - 1) * step + size;
        const std::span<std::byte> held = window();
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
        for (std::int64_t y = 0; y < slice.extent.y; ++y) {
            for (std::int64_t x = 0; x < slice.extent.x;) {
                const std::uint64_t at = first + y * steps_[y_axis] + x * step;
                if (at >= end) {
                    begin = at;
                    end = std::min<std::uint64_t>(at + held.size(), limit);
                    reader_.read_at(begin, held.first(end - begin));
                }
                const auto count = std::min<std::int64_t>(slice.extent.x - x, (end - at + step - 1) / step);
                gather(&held[at - begin], {step, 0, 0}, slice.part({{x, y, 0}, {count, 1, 1}}));
                x += count;
            }
        }
    }

    std::string path_;
    std::filesystem::path scratch_;
    AxisOrder order_;
    VolumeInfo info_;
    BodyReader reader_;
    Steps steps_{};
    bool planar_ = true;
    bool swapped_ = false;
    bool unweaves_ = false;
    std::optional<std::int64_t> first_frame_;
    std::optional<Unwoven> unwoven_;
    std::vector<std::byte> window_;
};

}  // namespace

std::shared_ptr<Source> flat_source(const std::string& path, VolumeInfo info, Body body,
                                    const AxisOrder& order, const ReadOptions& options) {
    validate_header(info, path == "-" ? "standard input" : path);
    return std::make_shared<FlatSource>(path, std::move(info), std::move(body), order, options);
}

}  // namespace volfilter::io::flat
