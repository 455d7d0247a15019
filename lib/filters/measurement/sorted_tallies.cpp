// In a run, a tally is the step from the key before and then its words. Each number takes seven bits to a
// byte, with the top bit set if more follow. A word of 0 is followed by the number of further ones.
#include "filters/measurement/sorted_tallies.hpp"

#include <algorithm>
#include <queue>

namespace volfilter {

class SortedTallies::Writer {
public:
    explicit Writer(SortedTallies& owner) : owner_(owner), run_{owner.next_block_} {}

    void write(std::uint64_t key, Tally tally) {
        ++run_.tallies;
        put(key - std::exchange(key_, key));
        for (std::size_t i = 0; i < tally.size(); ++i) {
            put(tally[i]);
            if (tally[i] != 0) continue;
            const std::size_t first = i;
            while (i + 1 < tally.size() && tally[i + 1] == 0) ++i;
            put(i - first);
        }
    }

    void finish(int merges) {
        if (used_ > 0) store();
        run_.merges = merges;
        owner_.runs_.push_back(run_);
    }

private:
    void put(std::uint64_t number) {
        do {
            if (used_ == block_.size()) store();
            block_[used_++] = static_cast<std::uint8_t>((number & 127) | (number > 127 ? 128 : 0));
            number >>= 7;
        } while (number != 0);
    }

    void store() {
        owner_.messages_.check();
        owner_.blocks_.set(owner_.next_block_++, block_);
        used_ = 0;
    }

    SortedTallies& owner_;
    Run run_;
    std::uint64_t key_ = 0;
    Block block_{};
    std::size_t used_ = 0;
};

class SortedTallies::Reader {
public:
    Reader(PagedArray<Block>& blocks, const Run& run) : blocks_(blocks), left_(run) {}

    bool done() const { return left_.tallies == 0; }
    /// Keys and tallies are read in turn.
    std::uint64_t key() { return key_ += get(); }
    void read(std::span<std::uint64_t> tally) {
        --left_.tallies;
        for (std::size_t i = 0; i < tally.size(); ++i) {
            tally[i] = get();
            for (std::uint64_t zeros = tally[i] == 0 ? get() : 0; zeros > 0; --zeros) tally[++i] = 0;
        }
    }

private:
    std::uint64_t get() {
        std::uint64_t number = 0;
        for (int shift = 0;; shift += 7) {
            if (used_ == block_.size()) {
                block_ = blocks_.get(left_.first_block++);
                used_ = 0;
            }
            const std::uint64_t byte = block_[used_++];
            number |= (byte & 127) << shift;
            if (byte < 128) return number;
        }
    }

    PagedArray<Block>& blocks_;
    Run left_;
    std::uint64_t key_ = 0;
    Block block_{};
    std::size_t used_ = sizeof(Block);
};

// Half of the memory is for the runs, a quarter for the buffer, and a quarter for the readers.
SortedTallies::SortedTallies(TallyShape shape, std::size_t memory, const std::string& scratch,
                             Messages& messages)
    : shape_(shape),
      messages_(messages),
      capacity_(std::min<std::size_t>(memory / 4, 4 << 20) / (sizeof(std::uint64_t) * (shape.words + 2))),
      most_to_merge_(std::min<std::size_t>(memory / 4 / sizeof(Reader), 512)),
      blocks_(memory / 2, scratch) {
    keys_.reserve(capacity_);
    buffer_.reserve(capacity_ * shape.words);
}

void SortedTallies::add(std::uint64_t key, Tally tally) {
    if (keys_.size() == capacity_) pack_buffer();
    keys_.emplace_back(key, buffer_.size());
    buffer_.insert(buffer_.end(), tally.begin(), tally.end());
}

void SortedTallies::finish(const Visitor& visit) {
    pack_buffer();
    while (runs_.size() > most_to_merge_)
        merge_into_one(std::min(runs_.size() - most_to_merge_ + 1, most_to_merge_));
    merge(runs_.size(), visit);
}

void SortedTallies::pack_buffer() {
    if (keys_.empty()) return;
    std::ranges::sort(keys_, {}, &std::pair<std::uint64_t, std::size_t>::first);
    const auto tally_of = [&](std::size_t i) { return std::span(&buffer_[keys_[i].second], shape_.words); };
    Writer writer(*this);
    for (std::size_t i = 0; i < keys_.size(); ++i) {
        if (i + 1 < keys_.size() && keys_[i + 1].first == keys_[i].first) {
            shape_.add(tally_of(i + 1), tally_of(i));
        } else {
            writer.write(keys_[i].first, tally_of(i));
        }
    }
    writer.finish(0);
    keys_.clear();
    buffer_.clear();
    while (runs_.size() >= most_to_merge_ &&
           runs_[runs_.size() - most_to_merge_].merges == runs_.back().merges)
        merge_into_one(most_to_merge_);
}

void SortedTallies::merge(std::size_t count, const Visitor& visit) {
    using Next = std::pair<std::uint64_t, std::size_t>;  // a key, and its reader
    std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
    std::vector<Reader> readers;
    readers.reserve(count);
    for (; readers.size() < count; runs_.pop_back()) {
        const std::size_t number = readers.size();
        queue.emplace(readers.emplace_back(blocks_, runs_.back()).key(), number);
    }
    const auto take = [&](std::span<std::uint64_t> tally) {
        const std::size_t number = queue.top().second;
        queue.pop();
        readers[number].read(tally);
        if (!readers[number].done()) queue.emplace(readers[number].key(), number);
    };
    std::vector<std::uint64_t> total(shape_.words);
    std::vector<std::uint64_t> more(shape_.words);
    while (!queue.empty()) {
        const std::uint64_t key = queue.top().first;
        take(total);
        while (!queue.empty() && queue.top().first == key) {
            take(more);
            shape_.add(total, more);
        }
        visit(key, total);
    }
}

void SortedTallies::merge_into_one(std::size_t count) {
    const int merges = runs_[runs_.size() - count].merges + 1;
    Writer writer(*this);
    merge(count, std::bind_front(&Writer::write, &writer));
    writer.finish(merges);
}

}  // namespace volfilter
