// Squaring 10 numbers: any global size works, and no error goes unseen. The argument is the path of
// square.cl.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

int main(int argc, char** argv) {
    const vf::Kernel square = vf::Kernel::from_file(argc > 1 ? argv[1] : "square.cl", "square");
    const vf::Buffer<float> values({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    const vf::Buffer<float> squares(values.size());
    square(values.size(), vf::counted(values), squares).get();
    const bool right = squares.read().get() == std::vector<float>{1, 4, 9, 16, 25, 36, 49, 64, 81, 100};
    std::cout << "squares right: " << right << '\n';

    try {
        square(vf::Grid(10).in_groups_of(8), vf::counted(values), squares);
    } catch (const vf::ArgumentError& error) {
        std::cout << "refused: " << error.what() << '\n';
        return right ? 0 : 1;
    }
    return 1;
}
