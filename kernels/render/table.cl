// A transfer function as look.cpp tabulates it: the running sums of its entries' extinctions, their colours, the
// factors of opacity for gradients, and the inverse of those sums, at equal steps of their square root.
#pragma once

#define ENTRIES 4096
#define GRADIENT_ENTRIES 256
#define FIRST_COLOUR (ENTRIES + 1)
#define FIRST_GRADIENT (FIRST_COLOUR + ENTRIES)
#define FIRST_INVERSE (FIRST_GRADIENT + GRADIENT_ENTRIES)

// A value v has the *level* (v - low) * scale, whose whole part is its entry. Levels beyond the table are kept to
// this, so that their sums and squares are finite.
#define FARTHEST_LEVEL 0x1p28f
