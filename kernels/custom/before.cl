// What a user's `filter` function can use; see docs/own-filters.md. It comes before their file.
#include <brick.cl>

#ifdef VF_INTEGER_VALUES
typedef long vf_value;
#define vf_to_output integer_to_output
#else
typedef float vf_value;
#define vf_to_output to_output
#endif

typedef struct {
    const Brick* brick;
    int3 position;
    int3 reach;
    float3 spacing;
    int border;
    vf_value fill;
    uint strayed;
} VfVoxel;

INLINE vf_value vf_read_neighbour(INPUT_MEMORY input, VfVoxel* voxel, int dx, int dy, int dz) {
    // Voxels beyond the reach are in some bricks and not in others, so the host refuses the run.
    const int3 reach = voxel->reach;
    if (dx < -reach.x || dx > reach.x || dy < -reach.y || dy > reach.y || dz < -reach.z || dz > reach.z) {
        voxel->strayed = 1;
        return 0;
    }
    const int x = index_of(voxel->brick, 0, voxel->position.x + dx, voxel->border);
    const int y = index_of(voxel->brick, 1, voxel->position.y + dy, voxel->border);
    const int z = index_of(voxel->brick, 2, voxel->position.z + dz, voxel->border);
    return (x | y | z) < 0 ? voxel->fill : (vf_value)read_input(input, voxel->brick, x, y, z);
}

#define VF_VOLUME INPUT_MEMORY vf_input, VfVoxel* vf_voxel
#define vf_volume vf_input, vf_voxel
#define vf_at(dx, dy, dz) vf_read_neighbour(vf_input, vf_voxel, dx, dy, dz)
#define vf_position (vf_voxel->position)
#define vf_reach (vf_voxel->reach)
#define vf_spacing (vf_voxel->spacing)
#define vf_extent ((int3)(vf_voxel->brick->volume_extent[0], vf_voxel->brick->volume_extent[1], vf_voxel->brick->volume_extent[2]))
