#include "io/common/flat/deflater.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "core/tiling.hpp"
#include "io/common/flat/bytes.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io::flat {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_bytes = 128 << 10;
constexpr std::size_t history_bytes = ISAL_DEF_HIST_SIZE;
/// Eight packers outrun a disk; more would only take memory.
constexpr std::int64_t most_packers = 8;

/// What one thread needs to deflate a block.
struct alignas(64) Packer {
    isal_zstream stream;
    alignas(64) std::uint8_t tables[ISAL_DEF_LVL2_SMALL];
    std::uint8_t output[block_bytes + block_bytes / 8 + 1024];  // noise grows a little

    /// Level 2 is as fast as level 1 and smaller; level 3 takes twice as long to save 1% more.
    std::span<const std::byte> deflate(std::span<const std::byte> block, const std::byte* history) {
        const auto writable = [](const std::byte* bytes) {
            return reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(bytes));
        };
        isal_deflate_init(&stream);
        stream.level = 2;
        stream.level_buf = tables;
        stream.level_buf_size = sizeof tables;
        stream.flush = SYNC_FLUSH;
        stream.next_in = writable(block.data());
        stream.avail_in = block.size();
        stream.next_out = output;
        stream.avail_out = sizeof output;
        if ((history != nullptr &&
             isal_deflate_set_dict(&stream, writable(history), history_bytes) != COMP_OK) ||
            isal_deflate(&stream) != COMP_OK || stream.avail_in > 0 || stream.avail_out == 0) {
            throw Error("ISA-L could not deflate a block");
        }
        return std::as_bytes(std::span(output, stream.total_out));
    }
};

/// Lets numbered jobs take turns, in order.
class Turns {
public:
    /// False if another job has failed.
    bool wait_for(std::size_t number) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return failed_ || next_ == number; });
        return !failed_;
    }

    void end_turn(bool failed) {
        const std::lock_guard lock(mutex_);
        failed_ = failed_ || failed;
        ++next_;
        changed_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t next_ = 0;
    bool failed_ = false;
};

std::int64_t blocks_in(std::uint64_t bytes) {
    return ceil_div(static_cast<std::int64_t>(bytes), block_bytes);
}

}  // namespace

Deflater::Deflater(File& file, Compression wrapper, std::uint64_t expected_bytes)
    : file_(file), wrapper_(wrapper), checksum_(wrapper == Compression::zlib ? 1 : 0) {
    // A packer for each half MiB keeps this memory below the size of all but tiny volumes.
    const std::int64_t useful = std::clamp<std::int64_t>(blocks_in(expected_bytes) / 4, 1, most_packers);
    packers_ = std::min<std::int64_t>(useful, system::core_count());
    capacity_ = std::min<std::size_t>(useful, 2 * packers_) * block_bytes;
    memory_ = system::allocate(working_memory());
}

std::size_t Deflater::working_memory() const {
    return history_bytes + capacity_ + packers_ * sizeof(Packer);
}

std::byte* Deflater::staging() const {
    return memory_.get() + history_bytes;
}

void Deflater::emit(std::span<const std::byte> bytes) {
    if (bytes_out_ == 0) {
        const auto opening =
            as_bytes(wrapper_ == Compression::gzip ? "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv : "\x78\x5e"sv);
        file_.write(opening);
        bytes_out_ = opening.size();
    }
    file_.write(bytes);
    bytes_out_ += bytes.size();
}

void Deflater::stage(std::span<const std::byte> bytes) {
    std::copy(bytes.begin(), bytes.end(), staging() + staged_);
    staged_ += bytes.size();
}

void Deflater::write(std::span<const std::byte> bytes) {
    if (staged_ + bytes.size() >= capacity_) {
        const std::size_t missing = blocks_in(staged_) * block_bytes - staged_;
        stage(bytes.first(missing));
        const auto blocks = bytes.subspan(missing, (bytes.size() - missing) / block_bytes * block_bytes);
        compress(blocks);
        const std::byte* end = blocks.empty() ? staging() + staged_ : blocks.data() + blocks.size();
        std::memcpy(memory_.get(), end - history_bytes, history_bytes);
        staged_ = 0;
        bytes = bytes.subspan(missing + blocks.size());
    }
    stage(bytes);
}

void Deflater::compress(std::span<const std::byte> more) {
    const std::size_t staged_blocks = blocks_in(staged_);
    const std::size_t count = staged_blocks + blocks_in(more.size());
    const bool begins_stream = bytes_in_ == 0;
    std::atomic<std::size_t> claimed = 0;
    Turns turns;
    // Blocks are claimed in order by packers that are running, so none waits for a packer that has not begun.
    parallel_for(static_cast<std::int64_t>(std::min(packers_, count)), [&](std::int64_t number) {
        Packer& packer = reinterpret_cast<Packer*>(staging() + capacity_)[number];
        for (std::size_t i = claimed++; i < count; i = claimed++) {
            auto block = i < staged_blocks
                             ? std::span<const std::byte>(staging(), staged_).subspan(i * block_bytes)
                             : more.subspan((i - staged_blocks) * block_bytes);
            block = block.first(std::min(block.size(), block_bytes));
            const std::byte* history =
                (i == staged_blocks ? staging() + staged_ : block.data()) - history_bytes;
            try {
                const auto deflated = packer.deflate(block, begins_stream && i == 0 ? nullptr : history);
                if (!turns.wait_for(i)) return;
                const auto* plain = reinterpret_cast<const unsigned char*>(block.data());
                checksum_ = wrapper_ == Compression::gzip ? crc32_gzip_refl(checksum_, plain, block.size())
                                                          : isal_adler32(checksum_, plain, block.size());
                emit(deflated);
            } catch (...) {
                turns.end_turn(true);
                throw;
            }
            turns.end_turn(false);
        }
    });
    bytes_in_ += staged_ + more.size();
}

std::uint64_t Deflater::finish() {
    compress({});
    const bool gzip = wrapper_ == Compression::gzip;
    Record end{std::string(gzip ? 10 : 6, '\0'), !gzip};
    end.bytes[0] = 3;  // with the next byte, an empty last block
    end.set<std::uint32_t>(2, checksum_);
    if (gzip) end.set<std::uint32_t>(6, bytes_in_);
    emit(as_bytes(end.bytes));
    return bytes_out_;
}

}  // namespace volfilter::io::flat
