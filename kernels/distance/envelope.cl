// The lower envelope of a line's parabolas (Meijster et al., 2000). Define `Line` first, with
//
//     float site_value(const Line*, int position)
//     void put_result(const Line*, int position, float square)

INLINE float parabola(float value, float weight, int steps) {
    return value + weight * ((float)steps * (float)steps);
}

// A site on the envelope, and the first position where it is the lowest.
typedef struct {
    int site, start;
    float value;
} Piece;

INLINE Piece piece_at(const Line* line, global const int* entry) {
    return (Piece){entry[0], entry[1], site_value(line, entry[0])};
}

// Gives the results from `first` to `last`. Their neighbours found a site within REACH, and the nearest site never moves
// backwards along a line, so no further one matters. The stack takes two ints for each site, `stride` ints apart.
INLINE void sweep_envelope(const Line* line, int first, int last, int length, float weight, global int* stack,
                           long stride) {
    int depth = 0;
    Piece top = {first, first, INFINITY};
    for (int site = greater(first - REACH - 1, 0); site < lesser(last + REACH + 2, length); ++site) {
        const float value = site_value(line, site);
        if (value == INFINITY) continue;
        while (depth > 0 &&
               parabola(top.value, weight, top.start - top.site) > parabola(value, weight, top.start - site)) {
            if (--depth > 0) top = piece_at(line, stack + (depth - 1) * stride);
        }
        int start = first;
        if (depth > 0) {
            const float gap = (float)(site - top.site);
            const float crossing = ((value - top.value) / (weight * gap) - gap) * 0.5f;  // from `site`
            if (crossing >= (float)(last - site)) continue;
            const int cut = (int)(crossing > -0x1p29f ? crossing : -0x1p29f);
            start = greater(site + cut - ((float)cut > crossing), top.start) + 1;
        }
        top = (Piece){site, start, value};
        stack[depth * stride] = site;
        stack[depth * stride + 1] = start;
        ++depth;
    }
    for (int position = last; position >= first; --position) {
        while (top.start > position) top = piece_at(line, stack + (--depth - 1) * stride);
        put_result(line, position, parabola(top.value, weight, position - top.site));
    }
}
