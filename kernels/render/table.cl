// A transfer function as look.cpp tabulates it: the running sums of its entries' extinctions, their colours, and
// the factors of opacity for gradients.
#pragma once

#define ENTRIES 4096
#define GRADIENT_ENTRIES 256
#define FIRST_COLOUR (ENTRIES + 1)
#define FIRST_GRADIENT (FIRST_COLOUR + ENTRIES)

// A value v has the *level* (v - low) * scale, whose whole part is its entry. Levels beyond the table are kept to
// this, so that their sums and squares are finite.
#define FARTHEST_LEVEL 0x1p28f
