#include "filters/objects/object_table.hpp"

#include <algorithm>
#include <bit>
#include <queue>

namespace volfilter::objects {
namespace {

// A cell's entry: where its pieces begin and end, and where its low and high face of each axis begin.
constexpr std::uint64_t pieces_begin = 0;
constexpr std::uint64_t pieces_end = 1;
constexpr std::uint64_t first_face = 2;
constexpr std::uint64_t entry_words = 8;

// A piece takes two words. The first holds `linked` and the address of a piece of the same object or, for a
// root, its *key*: twice the index of its first voxel, plus 1 if that is in the halo. So the root of an
// object is in the cell that owns the object's first voxel. The second holds the voxels and `touching`, and
// at last the value.
constexpr std::uint64_t piece_words = 2;
constexpr std::uint64_t linked = std::uint64_t{1} << 63;
constexpr std::uint64_t touching = std::uint64_t{1} << 63;

std::int64_t number_of(const Tiling& cells, const Region& cell) {
    const Extent counts = cells.counts();
    return (cell.start.z / cells.tile.z * counts.y + cell.start.y / cells.tile.y) * counts.x +
           cell.start.x / cells.tile.x;
}

/// The layers that a box shares with its neighbours'; empty at the volume's border.
std::vector<Region> faces_of(const Region& cell, const Extent& volume) {
    std::vector<Region> faces(6, box_of(cell));
    for (int axis = 0; axis < 3; ++axis) {
        const std::size_t low = 2 * static_cast<std::size_t>(axis);
        faces[low].extent[axis] = cell.start[axis] > 0 ? 1 : 0;
        faces[low + 1].start[axis] = cell.end()[axis] - 1;
        faces[low + 1].extent[axis] = cell.end()[axis] < volume[axis] ? 1 : 0;
    }
    return faces;
}

}  // namespace

Reduction::Partial ObjectTable::describe(const CellLabeller& labeller, const Tiling& cells,
                                         const Region& cell, const Marks& marks) {
    const std::uint32_t count = labeller.count();
    const std::vector<Region> faces = faces_of(cell, cells.region.extent);
    const std::vector<std::uint32_t> numbers = labeller.read_faces(faces);

    Reduction::Partial partial{static_cast<std::uint64_t>(number_of(cells, cell)), count};
    partial.reserve(2 + count + faces.size() + numbers.size());
    partial.resize(2 + count);
    labeller.read_objects(count, marks, partial.data() + 2);
    auto next = numbers.begin();
    for (const Region& face : faces) {
        const std::size_t head = partial.size();
        partial.push_back(0);
        for (const auto end = next + voxel_count(face.extent); next != end; ++partial[head]) {
            const auto first = next;
            next = std::find_if(first, end, [&](std::uint32_t number) { return number != *first; });
            partial.push_back(static_cast<std::uint64_t>(next - first) << 32 | *first);
        }
    }
    return partial;
}

double ObjectTable::most_memory(const Tiling& cells, std::int64_t frames) {
    const Extent box = cells.tile + Extent{1, 1, 1};
    const auto words = entry_words + 6 + piece_words * voxel_count(box) + CellLabeller::face_voxels(box);
    // Pages come in powers of two.
    return 2.0 * sizeof(std::uint64_t) * static_cast<double>(words) *
           static_cast<double>(cells.size() * frames);
}

ObjectTable::ObjectTable(const Tiling& cells, std::int64_t frames, std::size_t memory,
                         const std::string& scratch)
    : cells_(cells), words_(memory, scratch), end_(entry_of(frames, 0)) {}

ObjectTable::Address ObjectTable::entry_of(std::int64_t frame, std::int64_t cell) const {
    return entry_words * (frame * cells_.size() + cell);
}

void ObjectTable::add(std::int64_t frame, const Reduction::Partial& cell) {
    auto next = cell.begin();
    const auto number = static_cast<std::int64_t>(*next++);
    const Region own = cells_[number];
    const Region box = box_of(own);
    const Extent& volume = cells_.region.extent;
    const auto width = static_cast<std::uint32_t>(box.extent.x);
    const auto height = static_cast<std::uint32_t>(box.extent.y);

    std::array<Address, entry_words> entry{end_};
    for (std::uint64_t left = *next++; left > 0; --left) {
        const auto piece = std::bit_cast<CellObject>(*next++);
        const std::uint32_t row = piece.first / width;
        const Index at = box.start + Index{piece.first % width, row % height, row / height};
        const bool in_halo = at.x < own.start.x || at.y < own.start.y || at.z < own.start.z;
        words_.set(end_++, 2 * ((at.z * volume.y + at.y) * volume.x + at.x) + (in_halo ? 1 : 0));
        words_.set(end_++, (piece.voxels & ~CellObject::is_marked) |
                               ((piece.voxels & CellObject::is_marked) != 0 ? touching : 0));
    }
    entry[pieces_end] = end_;
    for (std::size_t face = first_face; face < entry_words; ++face) {
        entry[face] = end_;
        for (const auto end = next + 1 + static_cast<std::ptrdiff_t>(*next); next != end; ++next)
            words_.set(end_++, *next);
    }
    while (next != cell.end()) words_.set(end_++, *next++);
    for (std::size_t i = 0; i < entry_words; ++i) words_.set(entry_of(frame, number) + i, entry[i]);
}

ObjectTable::Address ObjectTable::root_of(Address piece) {
    for (std::uint64_t link = words_.get(piece); (link & linked) != 0; link = words_.get(piece)) {
        const std::uint64_t next = words_.get(link & ~linked);
        if ((next & linked) == 0) return link & ~linked;
        words_.set(piece, next);
        piece = next & ~linked;
    }
    return piece;
}

void ObjectTable::unite(Address a, Address b) {
    a = root_of(a);
    b = root_of(b);
    if (a == b) return;
    if (words_.get(b) < words_.get(a)) std::swap(a, b);
    const std::uint64_t joined = words_.get(b + 1);
    words_.set(b, linked | a);
    words_.set(a + 1, (words_.get(a + 1) + (joined & ~touching)) | (joined & touching));
}

void ObjectTable::join_faces(Address earlier, Address later, int axis) {
    struct Reader {
        Address pieces;
        Address next;
        std::uint64_t length = 0;  // that is left of the stretch
        std::uint32_t number = 0;
    };
    const std::uint64_t low_face = first_face + 2 * static_cast<std::uint64_t>(axis);
    Reader a{words_.get(earlier + pieces_begin), words_.get(earlier + low_face + 1) + 1};
    Reader b{words_.get(later + pieces_begin), words_.get(later + low_face) + 1};
    std::pair<std::uint32_t, std::uint32_t> last;
    for (const Address end = a.next + words_.get(a.next - 1); a.length > 0 || a.next < end;) {
        for (Reader* reader : {&a, &b}) {
            if (reader->length > 0) continue;
            const std::uint64_t stretch = words_.get(reader->next++);
            reader->length = stretch >> 32;
            reader->number = static_cast<std::uint32_t>(stretch);
        }
        if (a.number != 0 && std::pair(a.number, b.number) != last) {
            last = {a.number, b.number};
            unite(a.pieces + piece_words * (a.number - 1), b.pieces + piece_words * (b.number - 1));
        }
        const std::uint64_t shared = std::min(a.length, b.length);
        a.length -= shared;
        b.length -= shared;
    }
}

void ObjectTable::join(std::int64_t frame, Messages& messages) {
    const Extent counts = cells_.counts();
    const Extent steps{1, counts.x, counts.x * counts.y};
    for (std::int64_t cell = 0; cell < cells_.size(); ++cell) {
        messages.check();
        for (int axis = 0; axis < 3; ++axis) {
            if (cell / steps[axis] % counts[axis] > 0)
                join_faces(entry_of(frame, cell - steps[axis]), entry_of(frame, cell), axis);
        }
    }
}

/// Each cell has its roots in order. Those of the cells that share their slices have to be merged.
void ObjectTable::for_each_root(std::int64_t frame, Messages& messages,
                                const std::function<void(Address)>& visitor) {
    struct Cursor {
        std::uint64_t key;
        Address piece;
        Address end;
    };
    const auto is_later = [](const Cursor& a, const Cursor& b) { return a.key > b.key; };
    std::priority_queue<Cursor, std::vector<Cursor>, decltype(is_later)> waiting;
    const std::int64_t layer = cells_.counts().x * cells_.counts().y;
    std::uint64_t seen = 0;
    for (std::int64_t first = 0; first < cells_.size(); first += layer) {
        for (std::int64_t cell = first; cell < first + layer; ++cell) {
            const Address entry = entry_of(frame, cell);
            waiting.push({0, words_.get(entry + pieces_begin), words_.get(entry + pieces_end)});
        }
        while (!waiting.empty()) {
            Cursor cursor = waiting.top();
            waiting.pop();
            for (; cursor.piece < cursor.end; cursor.piece += piece_words) {
                if (++seen % 65536 == 0) messages.check();
                cursor.key = words_.get(cursor.piece);
                if ((cursor.key & linked) != 0) continue;
                if (!waiting.empty() && cursor.key > waiting.top().key) {
                    waiting.push(cursor);
                    break;
                }
                visitor(cursor.piece);
            }
        }
    }
}

Object ObjectTable::object_at(Address root) {
    const std::uint64_t word = words_.get(root + 1);
    return {word & ~touching, (word & touching) != 0};
}

void ObjectTable::visit(std::int64_t frame, Messages& messages,
                        const std::function<void(const Object&)>& visitor) {
    for_each_root(frame, messages, [&](Address root) { visitor(object_at(root)); });
}

void ObjectTable::assign(std::int64_t frame, Messages& messages,
                         const std::function<std::uint32_t(const Object&)>& value_of) {
    for_each_root(frame, messages, [&](Address root) { words_.set(root + 1, value_of(object_at(root))); });
}

void ObjectTable::visit_contacts(std::int64_t frame, Messages& messages, const Pairs& has_voxel,
                                 const Pairs& touch) {
    for (std::int64_t cell = 0; cell < cells_.size(); ++cell) {
        messages.check();
        const Address entry = entry_of(frame, cell);
        const Address begin = words_.get(entry + pieces_begin);
        std::vector<std::uint32_t> numbers((words_.get(entry + pieces_end) - begin) / piece_words);
        const Address last_face = words_.get(entry + entry_words - 1);
        Address next = last_face + 1 + words_.get(last_face);
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            numbers[i] = static_cast<std::uint32_t>(words_.get(root_of(begin + piece_words * i) + 1));
            has_voxel(numbers[i], static_cast<std::uint32_t>(words_.get(next++)));
        }
        for (std::uint64_t left = words_.get(next++); left > 0; --left) {
            const std::uint64_t pair = words_.get(next++);
            touch(numbers[pair >> 32], numbers[static_cast<std::uint32_t>(pair)]);
        }
    }
}

std::vector<std::uint32_t> ObjectTable::values_of(std::int64_t frame, const Region& cell) {
    const std::lock_guard lock(mutex_);
    const Address entry = entry_of(frame, number_of(cells_, cell));
    const Address begin = words_.get(entry + pieces_begin);
    std::vector<std::uint32_t> values((words_.get(entry + pieces_end) - begin) / piece_words);
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<std::uint32_t>(words_.get(root_of(begin + piece_words * i) + 1));
    return values;
}

}  // namespace volfilter::objects
