// Dividing an array by a scalar: the value goes as a value, and the array outlives the kernel.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

int main() {
    const vf::Kernel divide = vf::Kernel::from_source(R"(
        kernel void divide(global const float* values, float divisor, global float* quotients) {
            quotients[get_global_id(0)] = values[get_global_id(0)] / divisor;
        })",
                                                      "divide");
    const vf::Buffer<float> quotients(4);
    {
        const auto array = std::make_shared<const std::vector<float>>(std::vector<float>{2, 4, 6, 9});
        const auto values = vf::Buffer<float>::borrow(array->data(), array->size(), array);
        divide(values.size(), values, 2.0F, quotients);
    }  // The kernel may not even have begun. The array lives until the driver lets go of it.
    const bool right = quotients.read().get() == std::vector<float>{1, 2, 3, 4.5};
    std::cout << "quotients right: " << right << '\n';

    // `&divisor` would not compile. A wrong type is found at the launch.
    try {
        divide(4, quotients, 2.0, quotients);
    } catch (const vf::ArgumentError& error) {
        std::cout << "refused: " << error.what() << '\n';
        return right ? 0 : 1;
    }
    return 1;
}
