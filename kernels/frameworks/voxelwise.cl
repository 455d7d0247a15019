// Maps each voxel of any number of volumes by itself. The host writes
//
//     #define FOR_EACH_INPUT(DO) DO(uchar, in0) DO(float, in1)
//     #define NUMBERS 2
//     Output apply(uchar in0, float in1, const long* numbers, uint* raised)
//
// and then includes this. Rows are cut into pieces, which the rows of the grid take in turn. On a CPU such a
// row is one work-item, whose loop the compiler vectorises.
#if defined(TEXTURE) || defined(OUTPUT_TEXTURE)
#include <brick.cl>
#endif

#ifdef CPU_SCHEDULE
#define GROUP_WIDTH 1
#else
#define GROUP_WIDTH 32
#endif

// Where the voxels of the launch lie in a buffer.
typedef struct {
    long first;
    long row_pitch;
    long slice_pitch;
} Place;

// The same in a texture: the index of the first.
typedef struct {
    long x, y, z;
} TexturePlace;

INLINE long offset_in(Place place, int x, int y, int z) {
    return place.first + x + y * place.row_pitch + z * place.slice_pitch;
}

// A few numbers come with the launch, which spares a new frame the wait for a table.
#ifdef NUMBERS_BY_VALUE
typedef struct {
    long at[NUMBERS + 1];
} Numbers;
#define NUMBERS_PARAMETER Numbers given
#define NUMBER(i) given.at[i]
#else
#define NUMBERS_PARAMETER global const long* restrict table
#define NUMBER(i) table[row_of_numbers * NUMBERS + i]
#endif

#define INDEX_IN(place) (int)place.x + x + i, (int)place.y + y, (int)place.z + z

// Only a single input comes as a texture.
#ifdef TEXTURE
#define PARAMETERS(type, name) INPUT_MEMORY name, TexturePlace name##_place,
#define FIND_PIECE(type, name)
#define VOXEL(type, name) read_input(name, 0, INDEX_IN(name##_place)),
#else
#define PARAMETERS(type, name) global const type* restrict name, Place name##_place,
#define FIND_PIECE(type, name) global const type* name##_piece = name + offset_in(name##_place, x, y, z);
#define VOXEL(type, name) name##_piece[i],
#endif

#ifdef OUTPUT_TEXTURE
#define OUTPUT_PLACE TexturePlace
#else
#define OUTPUT_MEMORY global OUTPUT* restrict
#define OUTPUT_PLACE Place
#endif

KERNEL(GROUP_WIDTH, GROUP_ROWS, 1) void voxelwise(
    FOR_EACH_INPUT(PARAMETERS) OUTPUT_MEMORY output, OUTPUT_PLACE output_place, int3 extent, int piece_length,
    NUMBERS_PARAMETER, long row_of_numbers, global uint* flags) {
    long numbers[NUMBERS + 1];  // an array cannot be empty
#pragma unroll
    for (int i = 0; i < NUMBERS; ++i) numbers[i] = NUMBER(i);

    uint raised = 0;
    const int pieces_in_row = (extent.x + piece_length - 1) / piece_length;
    for (int piece = get_global_id(1); piece < pieces_in_row * extent.y * extent.z; piece += get_global_size(1)) {
        const int row = piece / pieces_in_row;
        const int x = piece % pieces_in_row * piece_length;
        const int y = row % extent.y;
        const int z = row / extent.y;
        const int length = extent.x - x < piece_length ? extent.x - x : piece_length;
        FOR_EACH_INPUT(FIND_PIECE)
#ifdef OUTPUT_TEXTURE
        // A compiler moves no read ahead of an image's write, so four are begun before the first.
        for (int first = get_local_id(0); first < length; first += 4 * GROUP_WIDTH) {
            Output results[4];
#pragma unroll
            for (int k = 0; k < 4; ++k) {
                const int i = lesser(first + k * GROUP_WIDTH, length - 1);
                results[k] = apply(FOR_EACH_INPUT(VOXEL) numbers, &raised);
            }
#pragma unroll
            for (int k = 0; k < 4; ++k) {
                const int i = first + k * GROUP_WIDTH;
                if (i < length) write_output(output, 0, INDEX_IN(output_place), results[k]);
            }
        }
#else
        global Output* restrict to = output + offset_in(output_place, x, y, z);
#ifdef CPU_SCHEDULE
        for (int i = 0; i < length; ++i) to[i] = apply(FOR_EACH_INPUT(VOXEL) numbers, &raised);
#else
#pragma unroll 4
        for (int i = get_local_id(0); i < length; i += GROUP_WIDTH) to[i] = apply(FOR_EACH_INPUT(VOXEL) numbers, &raised);
#endif
#endif
    }
    raise_flags(flags, raised);
}
