// Source that does not compile gives the compiler's log, with the user's own file name and line.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

int main() {
    try {
        const vf::Kernel typo({"kernel void typo(global float* v) {\n    v[0] = undeclared;\n}", "typo.cl"},
                              "typo");
    } catch (const vf::BuildError& error) {
        std::cout << "refused: " << error.what() << '\n';
        return error.log().find("typo.cl:2:") != std::string::npos ? 0 : 1;
    }
    return 1;
}
