// The median of a 3x3x3 box, or with FLAT of a 3x3x1 one, by minima and maxima alone.
//
// A column moves along y. The voxels that share a y are sorted once, and serve three outputs. Two outputs at a time
// share the merge of the two layers that they have in common, as in Kopp and Purgathofer, "Efficient 3x3 median
// filter computations", 1994.
#include <frameworks/window_types.cl>
// After the keys.
#include <rank/networks.cl>

#ifdef FLAT

#define LAYER 3
#define MERGED 6

INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i - 1, y, 0));
    order_three(v, 0, 1, 2);
}

INLINE void merge_layers(const Keys a[LAYER], const Keys b[LAYER], Keys both[MERGED]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) both[i] = a[i], both[LAYER + i] = b[i];
}

INLINE Keys median_of_all(const Keys both[MERGED], const Keys third[LAYER]) {
    return median_of_nine(both, both + LAYER, third);
}

#else

#define LAYER 9
#define MERGED 10
#define merge_layers merge_middle
#define median_of_all median_with

INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i % 3 - 1, y, i / 3 - 1));
    order_three(v, 0, 1, 2), order_three(v, 3, 4, 5), order_three(v, 6, 7, 8);
    order_square(v);
}

#endif

INLINE void filter_column(Window window, int rows, OUTPUT_MEMORY output, Column column, global const Run* runs,
                          int run_count, uint rank) {
    Keys outer[LAYER], inner[LAYER], next[LAYER], merged[MERGED];
    sorted_layer(window, -1, outer);
    sorted_layer(window, 0, inner);
    for (int y = 0; y < rows; y += 2) {
        sorted_layer(window, y + 1, next);
        merge_layers(inner, next, merged);
        write_keys(output, column, y, median_of_all(merged, outer));
        if (y + 1 == rows) break;
        sorted_layer(window, y + 2, inner);
        write_keys(output, column, y + 1, median_of_all(merged, inner));
#pragma unroll
        for (int i = 0; i < LAYER; ++i) outer[i] = next[i];
    }
}

#include <frameworks/window.cl>
