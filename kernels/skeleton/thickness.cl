// For each voxel of a target cell, the largest ball of a source cell that holds it. A *packet* of voxels goes down the
// source's tree together, into the blocks with the largest balls first, and only into those that could better one of
// its voxels. On a CPU a packet is 4x4x4 voxels, and on a GPU it is one.
#include <skeleton/ball_tree.cl>

// A voxel on a ball's surface is outside it, however its distance has been rounded.
#define WITHIN (1 - 0x1p-18f)

INLINE float largest_ball(const Leaf* radii, float3 spacing, float3 voxel) {
    const float16 x = (LANE_X - voxel.x) * spacing.x, y = (LANE_Y - voxel.y) * spacing.y;
    const float16 across = x * x + y * y;
    float16 largest = 0;
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
        const float z = ((float)slice - voxel.z) * spacing.z;
        const float16 radius = radii->slices[slice];
        const float16 holding = across + z * z < radius * radius * WITHIN ? radius : 0;
        largest = GREATER(largest, holding);
    }
    return greatest_of_16(largest);
}

// One axis of the test against a plane. A ball of the block can hold the voxel only if these add up to less than the
// plane's height.
#define EXCESS(way, site, half_box) ((way) * (way) - 2 * (half_box) * MAGNITUDE((way) - (site)))

// A packet holds the radius of each voxel's largest ball so far, and infinity for those that need none.
#ifdef CPU_SCHEDULE

#define PACKET_SIDE 4
typedef Leaf Packet;

INLINE float least_in(const Packet* packet) {
    return least_of_16(LESSER(LESSER(packet->slices[0], packet->slices[1]), LESSER(packet->slices[2], packet->slices[3])));
}

// A bit for each voxel that a block may better. `way` leads from its middle to the packet's first voxel.
INLINE ulong hopeful_in(const Packet* packet, float3 way, float3 spacing, float3 half_box, float peak, float4 plane) {
    const float16 x = way.x + LANE_X * spacing.x, y = way.y + LANE_Y * spacing.y;
    const float16 across = EXCESS(x, plane.x, half_box.x) + EXCESS(y, plane.y, half_box.y);
    const float4 z = way.z + (float4)(0, 1, 2, 3) * spacing.z;
    const float4 allowed = plane.w - EXCESS(z, plane.z, half_box.z);
    const int16 bits = (int16)(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768);
    const int16 low = ((across < allowed.s0) & (packet->slices[0] < peak) & bits) |
                      ((across < allowed.s1) & (packet->slices[1] < peak) & bits << 16);
    const int16 high = ((across < allowed.s2) & (packet->slices[2] < peak) & bits) |
                       ((across < allowed.s3) & (packet->slices[3] < peak) & bits << 16);
    return (uint)union_of_16(low) | (ulong)union_of_16(high) << 32;
}

#else

#define PACKET_SIDE 1
typedef struct {
    float voxels[1];
} Packet;

INLINE float least_in(const Packet* packet) {
    return packet->voxels[0];
}

INLINE ulong hopeful_in(const Packet* packet, float3 way, float3 spacing, float3 half_box, float peak, float4 plane) {
    const float3 excess = EXCESS(way, plane.xyz, half_box);
    return excess.x + excess.y + excess.z < plane.w && packet->voxels[0] < peak;
}

#endif

#if defined(CPU_SCHEDULE) && defined(__clang__) && !defined(__SPIR__)
#define first_of __builtin_ctzl
#else
#define first_of(bits) (63 - (int)clz((ulong)(bits) & -(ulong)(bits)))
#endif

INLINE int3 place_in_block(int voxel) {
    return (int3)(voxel & 3, voxel >> 2 & 3, voxel >> 4);
}

// Along one axis, the squares of the gaps between a packet and the children of a block that begins at 0.
INLINE float8 gaps_to_children(int8 is_second, int first_voxel, int child_side, float spacing) {
    const int before = greater(greater(-first_voxel - PACKET_SIDE, first_voxel - child_side) + 1, 0);
    const int after = greater(greater(child_side - first_voxel - PACKET_SIDE, first_voxel - 2 * child_side) + 1, 0);
    const float8 gaps = is_second != 0 ? (float8)((float)after * spacing) : (float8)((float)before * spacing);
    return gaps * gaps;
}

// A bit for each child whose largest ball is large enough, and could reach the packet.
INLINE int children_in_reach(global const Family* family, int level, int3 first_voxel, float3 spacing, float least) {
    const float8 peaks = *(global const float8*)family->peaks;
    const int8 octants = *(global const int8*)family->octants;
    const float8 gaps = gaps_to_children(octants & 1, first_voxel.x, 2 << level, spacing.x) +
                        gaps_to_children(octants & 2, first_voxel.y, 2 << level, spacing.y) +
                        gaps_to_children(octants & 4, first_voxel.z, 2 << level, spacing.z);
    return union_of_8((gaps < peaks * peaks) & (peaks > least) & (int8)(1, 2, 4, 8, 16, 32, 64, 128));
}

// `first_voxel` is the packet's, from the origin of the source.
INLINE void search(global const float* source, global const Family* families, const Tree* tree, int3 first_voxel,
                   Packet* packet) {
    float least = least_in(packet);
    if (least == INFINITY) return;
    const float3 spacing = spacing_of(tree);
    int waiting[MOST_LEVELS + 1], families_above[MOST_LEVELS + 1];
    int level = tree->top, own = tree->first_family[level];
    int3 block = 0;
    int left = children_in_reach(families + own, level, first_voxel, spacing, least);
    while (left != 0 || level < tree->top) {
        if (left == 0) {
            left = waiting[++level];
            own = families_above[level];
            block >>= 1;
            continue;
        }
        global const Family* family = families + own;
        const int place = first_of(left);
        left = family->peaks[place] > least ? left & (left - 1) : 0;
        const int3 child = 2 * block + corner_of(family->octants[place]);
        const int3 within = first_voxel - (child << (level + 1));
        const float middle = half_side(level - 1);
        ulong hopeful = hopeful_in(packet, (in_floats(within) - middle) * spacing, spacing, middle * spacing,
                                   family->peaks[place], family->planes[place]);
        if (hopeful == 0) continue;
        if (level > 1) {
            waiting[level] = left;
            families_above[level--] = own;
            block = child;
            own = family_of(tree, level, block);
            left = children_in_reach(families + own, level, within, spacing, least);
            continue;
        }
        Leaf radii;
        load_leaf(source, extent_of(tree), child, &radii);
        for (; hopeful != 0; hopeful &= hopeful - 1) {
            const int voxel = PACKET_SIDE == 1 ? 0 : first_of(hopeful);
            const float radius = largest_ball(&radii, spacing, in_floats(within + place_in_block(voxel)));
            packet->voxels[voxel] = GREATER(packet->voxels[voxel], radius);
        }
        least = least_in(packet);
    }
}

// The target holds diameters. It begins as its own balls, when it is the source too.
OUT_OF_LINE void cover_packet(global const float* source, global const Family* families, const Tree* tree,
                              global float* target, int3 extent, int3 shift, int3 first, int begins) {
    global const float* known = begins ? source : target;
    const float to_radius = begins ? 1 : 0.5f;
    const long slice = (long)extent.x * extent.y, offset = first.z * slice + (long)first.y * extent.x + first.x;
    Packet packet;
#ifdef CPU_SCHEDULE
    load_leaf(known, extent, first >> 2, &packet);
    Leaf diameters;
    for (int z = 0; z < 4; ++z) diameters.slices[z] = packet.slices[z];
    for (int z = 0; z < 4; ++z) packet.slices[z] = packet.slices[z] > 0 ? packet.slices[z] * to_radius : INFINITY;
    search(source, families, tree, first + shift, &packet);
    for (int z = 0; z < 4; ++z) diameters.slices[z] = diameters.slices[z] > 0 ? 2 * packet.slices[z] : 0;
    const int3 size = extent - first;
    PLAIN_LOOP for (int z = 0; z < lesser(size.z, 4); ++z) {
        PLAIN_LOOP for (int y = 0; y < lesser(size.y, 4); ++y) {
            global float* to = target + offset + z * slice + (long)y * extent.x;
            const float* from = diameters.voxels + 16 * z + 4 * y;
            if (size.x >= 4) {
                to[0] = from[0], to[1] = from[1], to[2] = from[2], to[3] = from[3];
            } else {
                PLAIN_LOOP for (int x = 0; x < size.x; ++x) to[x] = from[x];
            }
        }
    }
#else
    const float own = known[offset];
    packet.voxels[0] = own > 0 ? own * to_radius : INFINITY;
    search(source, families, tree, first + shift, &packet);
    target[offset] = own > 0 ? 2 * packet.voxels[0] : 0;
#endif
}

// For the target's blocks of level 0 from `begin` to `end`. `shift` leads from the source's origin to the target's.
WORD_KERNEL void cover(global const float* restrict source, global const float4* restrict families, Tree tree,
                       global float* target, int3 extent, int3 shift, int begins, int begin, int end) {
    const int3 counts = blocks_in(extent, 0);
    const int each = 64 / (PACKET_SIDE * PACKET_SIDE * PACKET_SIDE);
    const Share share = own_share((end - begin) * each);
    for (int i = share.begin + own_item(); i < share.end; i += WORKER_SIZE) {
        const int block = begin + i / each;
        const int3 first = 4 * (int3)(block % counts.x, block / counts.x % counts.y, block / counts.x / counts.y) +
                           place_in_block(i % each);
        if (first.x < extent.x && first.y < extent.y && first.z < extent.z)
            cover_packet(source, (global const Family*)families, &tree, target, extent, shift, first, begins);
    }
}
