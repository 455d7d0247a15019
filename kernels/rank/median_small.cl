// The median of a 3x3x3 box, or with FLAT of a 3x3x1 one, by minima and maxima alone.
//
// A column moves along y. The voxels that share a y are sorted once, and serve three outputs.
#include <skeletons/window_types.cl>
// After the keys.
#include <rank/networks.cl>

#ifdef FLAT

#define LAYER 3
#define median_of_layers median_of_nine

INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i - 1, y, 0));
    order_three(v, 0, 1, 2);
}

#else

#define LAYER 9

INLINE void sorted_layer(Window window, int y, Keys v[LAYER]) {
#pragma unroll
    for (int i = 0; i < LAYER; ++i) v[i] = keys_at(address_in(window, i % 3 - 1, y, i / 3 - 1));
    order_three(v, 0, 1, 2), order_three(v, 3, 4, 5), order_three(v, 6, 7, 8);
    order_square(v);
}

INLINE Keys median_of_layers(const Keys a[LAYER], const Keys b[LAYER], const Keys c[LAYER]) {
    Keys merged[10];
    merge_middle(a, b, merged);
    return median_with(merged, c);
}

#endif

INLINE void filter_column(Window window, int rows, Column column, global const Run* runs, int run_count, uint rank) {
    Keys a[LAYER], b[LAYER], c[LAYER];
    sorted_layer(window, -1, a);
    sorted_layer(window, 0, b);
    // Three rows to a round, so that each new layer replaces the oldest where it lies.
    for (int y = 0;; y += 3) {
        sorted_layer(window, y + 1, c);
        write_keys(column, y, median_of_layers(a, b, c));
        if (y + 1 == rows) break;
        sorted_layer(window, y + 2, a);
        write_keys(column, y + 1, median_of_layers(b, c, a));
        if (y + 2 == rows) break;
        sorted_layer(window, y + 3, b);
        write_keys(column, y + 2, median_of_layers(c, a, b));
        if (y + 3 == rows) break;
    }
}

#include <skeletons/window.cl>
