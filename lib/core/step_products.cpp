#include "core/step_products.hpp"

#include <cmath>

namespace volfilter {

StepProducts whole_products(const Vec3<double>& steps, const decltype(Metric::cosines)& cosines) {
    constexpr double tolerance = 1e-6;
    for (std::int64_t scale = 1;; ++scale) {
        StepProducts products{};
        bool are_whole = true;
        for (int a = 0; a < 3 && are_whole; ++a) {
            for (int b = a; b < 3; ++b) {
                const double both = static_cast<double>(scale) * steps[a] * steps[b];
                const double product = both * cosines[a][b];
                products[a][b] = std::llround(product);
                if (std::abs(product - std::round(product)) > tolerance * both) are_whole = false;
            }
        }
        if (are_whole) return products;
    }
}

}  // namespace volfilter
