// The levels of a few frames, and how well two of them match. One program, so that it is compiled once.
#include <motion/compare.cl>
#include <motion/smooth.cl>
