#pragma once

/// The whole command. The Python module holds it too, where python/command.c finds it by this name.
extern "C" [[gnu::visibility("default")]] int volfilter_main(int argc, char** argv);
