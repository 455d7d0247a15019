// A pass of nearest.cl along y or z. On the way down a line it builds the lower envelope of the sites' parabolas as a
// stack, and on the way back it reads that off (Meijster et al., 2000).
//
// A *strip* is 32 lines side by side. A CPU's work-item takes them in step, so that it goes through memory by rows, and
// vectors do all but the work on the stacks. A GPU's takes one of them.
#define LANE_BITS 32
#include <distance/nearest.cl>
#include <worker.cl>

#define OFFSETS (INPUT_COMPONENTS - LABELS)
#define ROWS_AHEAD 8

#ifdef CPU_SCHEDULE
#define LINES 32
#define FOR_LINES(line, strip) ROLLED_LOOP for (int line = 0; line < (strip)->width; ++line)
#else
#define LINES 1
#define FOR_LINES(line, strip) for (int line = 0; line < 1; ++line)
#endif
#define FOR_BITS(line, bits) \
    for (uint left = bits, line; left != 0 && (line = LINES == 1 ? 0 : lowest_bit(left), true); left &= left - 1)

// Its pointers stand at position 0, which need not lie within the bricks.
typedef struct {
    global const Input* from;
    long from_step, from_component;
    global Output* to;
    long to_step, to_component;
    global int2* stacks;  // a site, and the first position that it wins; 32 lines to a level
    int width;
    int first, last;  // what is written
} Strip;

// The top of each line's stack.
typedef struct {
    long square[LINES];
    int depth[LINES], site[LINES], start[LINES];
    Input components[INPUT_COMPONENTS][LINES];
} Tops;

INLINE long square_across(global const Input* voxel, const Strip* strip, const Search* search) {
    long square = 0;
    for (int i = 0; i < OFFSETS; ++i) {
        const long offset = voxel[i * strip->from_component];
        square += search->weights[i] * (offset * offset);
    }
    return square;
}

INLINE bool is_own_site(global const Input* voxel, const Strip* strip) {
    return (voxel[0] | voxel[(OFFSETS - 1) * strip->from_component]) == 0;
}

INLINE void set_top(Tops* tops, int line, int2 entry, const Strip* strip, const Search* search) {
    global const Input* voxel = strip->from + entry.x * strip->from_step + line;
    tops->square[line] = square_across(voxel, strip, search);
    tops->site[line] = entry.x;
    tops->start[line] = entry.y;
    for (int i = 0; i < INPUT_COMPONENTS; ++i) tops->components[i][line] = voxel[i * strip->from_component];
}

INLINE void pop(Tops* tops, int line, const Strip* strip, const Search* search) {
    const int depth = --tops->depth[line];
    if (depth > 0) set_top(tops, line, strip->stacks[32L * (depth - 1) + line], strip, search);
}

INLINE void push(Tops* tops, int line, int site, const Strip* strip, const Search* search) {
    global const Input* voxel = strip->from + site * strip->from_step + line;
    const long square = square_across(voxel, strip, search);
    int start = strip->first;
    for (; tops->depth[line] > 0; pop(tops, line, strip, search)) {
        const int other = tops->site[line], since = tops->start[line];
        const int wins_tie = LABELS && voxel[LABELS * OFFSETS * strip->from_component] < tops->components[LABELS * OFFSETS][line];
        // The new site is this far behind where the top begins, and gains twice the slope with each step.
        const long slope = search->weights[OFFSETS] * (site - other);
        const long behind = square - tops->square[line] + slope * (site + other - 2 * since) - wins_tie;
        if (behind < 0) continue;
        if (behind >= 2 * slope * (strip->last - since)) return;
        start = since + 1 + (int)((ulong)behind / (ulong)(2 * slope));
        break;
    }
    strip->stacks[32L * tops->depth[line]++ + line] = (int2)(site, start);
    set_top(tops, line, (int2)(site, start), strip, search);
}

INLINE void fetch_row(const Strip* strip, int position, bool is_written) {
#ifdef CPU_SCHEDULE
    for (int i = 0; i < INPUT_COMPONENTS; ++i)
        fetch_ahead(strip->from + position * strip->from_step + i * strip->from_component, 32 * sizeof(Input));
    for (int i = 0; is_written && i < OUTPUT_COMPONENTS; ++i)
        fetch_ahead(strip->to + position * strip->to_step + i * strip->to_component, 32 * sizeof(Output));
#endif
}

// A bit for each line.
typedef struct {
    uint have_sites, are_sites;
} Marks;

INLINE Marks marks_at(const Strip* strip, int position) {
    global const Input* row = strip->from + position * strip->from_step;
    Marks marks = {0, 0};
    FOR_LINES(line, strip) {
        marks.have_sites |= (uint)(row[line] != NO_SITE(INPUT_BITS)) << line;
        marks.are_sites |= (uint)is_own_site(row + line, strip) << line;
    }
    return marks;
}

// Of a run of voxels that are sites themselves, only the ends can serve others.
INLINE void build_envelopes(Tops* tops, const Strip* strip, const Search* search, int2 span) {
    Marks before = {0, 0}, here = {0, 0};
    for (int next = span.x; next <= span.y; ++next) {
        fetch_row(strip, next + ROWS_AHEAD, false);
        const Marks after = next < span.y ? marks_at(strip, next) : (Marks){0, 0};
        FOR_BITS(line, here.have_sites & ~(before.are_sites & here.are_sites & after.are_sites))
            push(tops, line, next - 1, strip, search);
        before = here;
        here = after;
    }
}

INLINE void write_row(const Tops* tops, const Strip* strip, const Search* search, int position,
                      global const Input* restrict from, global Output* restrict first, global Output* restrict second,
                      global Output* restrict third) {
    FOR_LINES(line, strip) {
        const bool is_own = is_own_site(from + line, strip);
        const int way = tops->site[line] - position;
        const long square = tops->square[line] + search->weights[OFFSETS] * ((long)way * way);
        const bool is_near = (tops->depth[line] > 0) & (!LABELS || square <= search->limit);
        const Input own_key = from[LABELS * OFFSETS * strip->from_component + line];
        const Input other_key = tops->components[LABELS * OFFSETS][line];
        const Input key = is_own ? own_key : other_key;
#if GIVES_LABELS
        first[line] = is_own | is_near ? label_of_key(key) : 0;
#else
        const Input along_x = tops->components[0][line], along_y = tops->components[OFFSETS - 1][line];
        first[line] = is_own ? 0 : is_near ? along_x : NO_SITE(OUTPUT_BITS);
        second[line] = is_own ? 0 : OFFSETS == 1 ? way : along_y;
        if (OUTPUT_COMPONENTS == 3) third[line] = LABELS ? key : is_own ? 0 : way;
#endif
    }
}

OUT_OF_LINE void sweep_strip(Strip strip, Search search, int2 span) {
    Tops tops = {{0}};
    build_envelopes(&tops, &strip, &search, span);
    for (int position = strip.last; position >= strip.first; --position) {
        fetch_row(&strip, position - ROWS_AHEAD, true);
        uint passed = 0;
        FOR_LINES(line, &strip) passed |= (uint)(tops.start[line] > position) << line;
        FOR_BITS(line, passed) pop(&tops, line, &strip, &search);
        global Output* to = strip.to + position * strip.to_step;
        write_row(&tops, &strip, &search, position, strip.from + position * strip.from_step, to, to + strip.to_component,
                  to + 2 * strip.to_component);
    }
}

// Each of the workers has stacks of `levels`, and takes strips in turn. On a GPU a worker is 32 work-items.
WORD_KERNEL void sweep_lines(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                             int3 start, int3 extent, Search search, global int* restrict scratch, int workers, int levels) {
    const int worker = get_global_id(0) / (32 / LINES), line = get_global_id(0) % (32 / LINES);
    if (worker >= workers) return;
    const bool along_y = search.axis == 1;
    const int first = along_y ? start.y : start.z, count = along_y ? extent.y : extent.z;
    const long from_step = along_y ? in.row_pitch : in.slice_pitch, to_step = along_y ? out.row_pitch : out.slice_pitch;
    const int strips = words_in_row(extent) * (along_y ? extent.z : extent.y);
    const int each = ceil_div(strips, workers);
    for (int number = worker * each; number < lesser((worker + 1) * each, strips); ++number) {
        const int across = number % words_in_row(extent) * 32 + line, down = number / words_in_row(extent);
        if (across >= extent.x) continue;
        const int3 at = start + (int3)(across, along_y ? 0 : down, along_y ? down : 0);
        const Strip strip = {input + (offset_of(&in, at.x, at.y, at.z) - first * from_step),
                             from_step,
                             in.row_pitch / INPUT_COMPONENTS,
                             output + (offset_of(&out, at.x, at.y, at.z) - first * to_step),
                             to_step,
                             out.row_pitch / OUTPUT_COMPONENTS,
                             (global int2*)scratch + 32L * worker * levels + line,
                             lesser(extent.x - across, LINES),
                             first,
                             first + count - 1};
        sweep_strip(strip, search, span_of_sites(first, count, &search, &in));
    }
}
