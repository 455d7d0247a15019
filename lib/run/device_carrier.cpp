#include <chrono>
#include <map>

#include "graph/cyclic.hpp"
#include "platform/recycling.hpp"
#include "run/carrier.hpp"

namespace volfilter {
namespace {

using transfer::Voxels;
using Placed = DeviceRun::Placed;

Region byte_range(std::size_t bytes) {
    return {{}, {static_cast<std::int64_t>(bytes), 1, 1}};
}

/// A store on the device, for one brick's turn there.
class Resident {
public:
    /// With `by_pointer`, a texture is taken for a buffer.
    Voxels open(const Store& store, const Device& device, bool by_pointer, bool writes) {
        Voxels voxels = *store.voxels();
        // The run's own Device may describe the device otherwise than the store's does.
        voxels.memory = Memory(device, voxels.memory.state());
        return by_pointer && voxels.is_texture() ? pointer_.emplace(voxels.memory, writes).voxels() : voxels;
    }

    void close() {
        if (pointer_) pointer_->end();
        pointer_.reset();
    }

private:
    std::optional<transfer::TexturePointer> pointer_;
};

/// Brings the bricks of one source to the device, by its Feed.
class Inlet {
public:
    Inlet(const Pass::Node& node, const Placement::Node& placement, const Extent& largest,
          const Device& device)
        : node_(node), feed_(placement.feed), device_(device) {
        if (placement.is_texture) texels_ = placement.texels;
        const VolumeInfo info{largest, node.info.type};
        if (feed_ == Feed::lent || feed_ == Feed::copied) host_ = recycling::allocate(info.bytes());
        if (feed_ == Feed::staged) host_ = transfer::pinned_memory(device, info.bytes());
        if (feed_ == Feed::mapped) {
            object_ = texels_ ? Memory(Texture::allocate(device, info, HostMemory::alloc, *texels_))
                              : RawBuffer::allocate(device, info.bytes(), HostMemory::alloc);
        } else if (feed_ == Feed::staged || feed_ == Feed::direct) {
            object_ = texels_ ? Memory(transfer::working_texture(device, info.type, largest, *texels_))
                              : transfer::working_buffer(device, info.bytes());
        }
    }

    void read(Source& source, std::int64_t frame, const Region& voxels) {
        region_ = voxels;
        loans_.clear();
        const Region region = node_.rows_of(voxels);
        const std::vector<cyclic::Piece> pieces = cyclic::pieces(region, node_.rows_of(node_.info.extent));
        const auto read_into = [&](const VoxelSpan& span) {
            for (const cyclic::Piece& piece : pieces) {
                source.read(frame, piece.region, span.part({piece.offset, piece.region.extent}));
            }
        };
        if (feed_ == Feed::in_place || feed_ == Feed::direct) {
            for (const cyclic::Piece& piece : pieces)
                loans_.push_back({source.lend(frame, piece.region), piece.offset});
        } else if (feed_ == Feed::mapped) {
            const VoxelSpan shape = VoxelSpan::packed(nullptr, node_.info.type, region.extent);
            RawMapping mapping(transfer::on_upload_queue(*object_), MapMode::discard,
                               texels_ ? Region{{}, region.extent} : byte_range(shape.voxel_bytes()));
            read_into(texels_ ? mapping.span()
                              : VoxelSpan::packed(mapping.span().data, shape.type, shape.extent));
            mapping.unmap();
        } else if (feed_ != Feed::resident) {
            const VoxelSpan span = VoxelSpan::packed(host_.get(), node_.info.type, region.extent);
            read_into(span);
            loans_.push_back({{span, host_}, {}});
        }
    }

    bool uploads() const { return feed_ == Feed::staged || feed_ == Feed::direct; }

    void upload() const {
        for (const auto& [loan, offset] : loans_) transfer::upload(loan.voxels, own_voxels(), offset);
    }

    /// Called in the brick's turn at the device, so that no two bricks lend a halo at once.
    Placed place() {
        if (feed_ == Feed::resident) {
            return {resident_.open(*node_.store, device_, !texels_, false), node_.info.whole()};
        }
        if (object_) return {own_voxels(), region_};
        const Loan<ConstVoxelSpan>& loan = loans_.front().loan;
        if (feed_ != Feed::copied) {
            if (auto lent = transfer::lend(device_, loan, texels_)) return {*lent, region_};
        }
        return {transfer::copy_of(device_, loan.voxels, texels_), region_};
    }

    /// Unmaps a file's pages before the next brick's are mapped.
    void release() {
        resident_.close();
        if (feed_ == Feed::in_place && node_.layout.lending == Lending::mapped) {
            transfer::await_return(loans_.front().loan.voxels);
        }
        loans_.clear();
    }

private:
    struct Part {
        Loan<ConstVoxelSpan> loan;
        Index offset;
    };

    Voxels own_voxels() const {
        const Extent rows = node_.rows_of(region_.extent);
        return {*object_, node_.info.type, rows.x, rows.x * rows.y};
    }

    const Pass::Node& node_;
    Feed feed_;
    Device device_;
    std::optional<Texels> texels_;  // if it is fed as a texture
    std::shared_ptr<std::byte> host_;
    std::optional<Memory> object_;
    Region region_;
    std::vector<Part> loans_;
    Resident resident_;
};

/// Takes the bricks of the result from the device to the sink, by the placement's Drain.
class Outlet {
public:
    Outlet(const Pass& pass, const Placement& placement, const Extent& largest, const Device& device)
        : pass_(pass),
          placement_(placement.nodes[pass.results.front()]),
          drain_(placement.drain),
          type_(pass.result_info().type),
          device_(device) {
        const std::size_t bytes = voxel_count(pass.result().rows_of(largest)) * size_of(type_);
        if (drain_ == Drain::shared || downloads()) buffer_ = transfer::working_buffer(device, bytes);
        if (drain_ == Drain::staged) pinned_ = transfer::pinned_memory(device, bytes);
    }

    bool downloads() const { return drain_ == Drain::staged || drain_ == Drain::direct; }

    void borrow_from_sink(const Carrier::Load& load, std::mutex& sink_turn) {
        if (drain_ != Drain::in_place && drain_ != Drain::direct) return;
        const std::lock_guard lock(sink_turn);
        loan_ = pass_.sink->lend_for_writing(load.frame, pass_.in_sink(load.brick));
    }

    /// Where the last stage is to write. Called, like `settle`, in the brick's turn at the device.
    std::optional<Placed> place(const Region& brick) {
        if (drain_ == Drain::none) return std::nullopt;
        if (drain_ == Drain::resident) {
            const bool by_pointer = !placement_.is_texture && !placement_.slot;
            return Placed{resident_.open(*pass_.store, device_, by_pointer, true), pass_.sink_region()};
        }
        if (drain_ != Drain::in_place) return Placed{Voxels::packed(*buffer_, type_, rows_of(brick)), brick};
        in_place_ = transfer::lend(device_, loan_);
        if (!in_place_) {  // someone else has lent the sink's memory
            in_place_ = Voxels::packed(RawBuffer::allocate(device_, loan_.voxels.voxel_bytes()), type_,
                                       rows_of(brick));
        }
        return Placed{*in_place_, brick};
    }

    /// Makes what the kernels wrote current in host memory.
    void settle(const Region& brick) {
        resident_.close();
        if (drain_ == Drain::shared) {
            mapping_.emplace(transfer::on_upload_queue(*buffer_), MapMode::read,
                             byte_range(voxel_count(rows_of(brick)) * size_of(type_)));
        }
        if (!in_place_) return;
        if (const Memory& memory = in_place_->memory; memory.host_memory() == HostMemory::use) {
            RawMapping(memory, MapMode::read, byte_range(memory.bytes())).unmap();
        } else {
            transfer::download(*in_place_, {}, loan_.voxels);
        }
        in_place_.reset();
    }

    void download(const Region& brick) const {
        transfer::download(Voxels::packed(*buffer_, type_, rows_of(brick)), {},
                           pinned_ ? VoxelSpan::packed(pinned_.get(), type_, rows_of(brick)) : loan_.voxels);
    }

    void write(const Carrier::Load& load) {
        if (drain_ != Drain::shared && drain_ != Drain::staged) return;
        const std::byte* data = mapping_ ? mapping_->span().data : pinned_.get();
        pass_.sink->write(load.frame, pass_.in_sink(load.brick),
                          ConstVoxelSpan::packed(data, type_, rows_of(load.brick)));
    }

    /// Put off until the next turn at the device: on a CPU, an unmap waits for another carrier's kernels.
    void unmap() {
        if (mapping_) mapping_->unmap();
        mapping_.reset();
    }

    void let_go() { loan_ = {}; }

private:
    Extent rows_of(const Region& brick) const { return pass_.result().rows_of(brick.extent); }

    const Pass& pass_;
    const Placement::Node& placement_;
    Drain drain_;
    PixelType type_;
    Device device_;
    std::optional<RawBuffer> buffer_;
    std::shared_ptr<std::byte> pinned_;
    Loan<VoxelSpan> loan_;
    std::optional<Voxels> in_place_;
    std::optional<RawMapping> mapping_;
    Resident resident_;
};

class DeviceCarrier final : public Carrier {
public:
    DeviceCarrier(const Pass& pass, const Plan& plan, DeviceRun& device_run)
        : pass_(pass),
          device_run_(device_run),
          outlet_(pass, device_run.placement, plan.bricks.tile, device_run.target.device) {
        for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
            if (!pass.nodes[i].source) continue;
            inlets_.try_emplace(i, pass.nodes[i], device_run.placement.nodes[i], plan.survey.nodes[i].rows,
                                device_run.target.device);
        }
    }

    void read(const Load& load, const std::vector<std::shared_ptr<Source>>& sources) override {
        for (auto& [node, inlet] : inlets_)
            inlet.read(*sources[node], pass_.frame_of(node, load.frame), load.regions[node]);
    }

    double process(const Load& load, std::mutex& sink_turn, const DeviceRun::Pulse& pulse,
                   const DeviceRun::Merge& merge) override {
        double busy = 0;
        const auto in_turn = [&](std::mutex& turn, const auto& action) {
            const std::lock_guard lock(turn);
            const auto start = std::chrono::steady_clock::now();
            action();
            busy = std::max(busy,
                            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        };

        outlet_.borrow_from_sink(load, sink_turn);
        for (const auto& entry : inlets_) {
            if (entry.second.uploads()) in_turn(device_run_.upload_turn, [&] { entry.second.upload(); });
        }
        in_turn(device_run_.compute_turn, [&] {
            outlet_.unmap();
            std::vector<std::optional<Placed>> placed(pass_.nodes.size());
            placed[pass_.results.front()] = outlet_.place(load.brick);
            for (auto& [node, inlet] : inlets_) placed[node] = inlet.place();
            device_run_.run(load.frame, load.brick, load.regions, std::move(placed), pulse, merge,
                            load.flags);
            outlet_.settle(load.brick);
        });
        for (auto& [node, inlet] : inlets_) inlet.release();
        if (outlet_.downloads()) in_turn(device_run_.download_turn, [&] { outlet_.download(load.brick); });
        return busy;
    }

    void write(const Load& load) override { outlet_.write(load); }
    void let_go() override { outlet_.let_go(); }

private:
    const Pass& pass_;
    DeviceRun& device_run_;
    std::map<std::size_t, Inlet> inlets_;  // by node
    Outlet outlet_;
};

}  // namespace

std::unique_ptr<Carrier> device_carrier(const Pass& pass, const Plan& plan, DeviceRun& device_run) {
    return std::make_unique<DeviceCarrier>(pass, plan, device_run);
}

}  // namespace volfilter
