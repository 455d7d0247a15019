// The patches of a surface, as <shape/nearest_cells.cl> searches them.
#include <shape/cells.cl>

typedef SurfacePatch Record;

INLINE void describe(global Record* patch, const ulong* voxels, int3 flat, global const ulong* table) {
    ulong shadow = 0;
    uint layers = 0;
    uint count = 0;
    PLAIN_LOOP for (int z = 0; z < TILE; ++z) {
        const ulong cells = surface_cells(voxels[z], voxels[z + 1], z, flat);
        patch->voxels[z] = voxels[z];
        shadow |= cells;
        layers |= (uint)(cells != 0) << z;
        count += popcount(cells);
    }
    patch->voxels[TILE] = voxels[TILE];
    patch->cells = count;
    uint columns = (uint)(shadow | shadow >> 32);
    columns |= columns >> 16;
    columns = (columns | columns >> 8) & 0xff;
    patch->least[0] = first_bit(columns);
    patch->least[1] = first_bit(shadow) / 8;
    patch->least[2] = first_bit(layers);
    patch->most[0] = 31 - clz(columns);
    patch->most[1] = (63 - clz(shadow)) / 8;
    patch->most[2] = 31 - clz(layers);
}

#include <shape/patches.cl>
