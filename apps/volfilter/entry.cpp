#include "entry.hpp"

int main(int argc, char** argv) {
    return volfilter_main(argc, argv);
}
