#include <array>
#include <cmath>
#include <vector>

#include "io/c_support.hpp"
#include "support/temporary_folder.hpp"

namespace c_transforms {

using HeldTransform = Held<volfilter_transform, volfilter_transform_free>;
constexpr std::int64_t side = 32;

/// Smooth waves within a ball, which lie `shift` voxels further along x.
struct Waves : HeldVolume {
    explicit Waves(double shift) : voxels(side * side * side) {
        for (std::int64_t i = 0; i < std::ssize(voxels); ++i) {
            const std::array<std::int64_t, 3> at{i % side, i / side % side, i / side / side};
            const double x = static_cast<double>(at[0]) - 16 - shift;
            const double y = static_cast<double>(at[1]) - 16;
            const double z = static_cast<double>(at[2]) - 16;
            voxels[i] = static_cast<float>(std::exp(-(x * x + y * y + z * z) / 90) *
                                           (3 + std::sin(x / 2) + std::sin(y / 1.7 + 1) * std::cos(z / 2.3)));
        }
        const std::array sizes{side, side, side};
        CHECK_OK(volfilter_volume_view_const(voxels.data(), VOLFILTER_FLOAT32, sizes.data(), 3, nullptr,
                                             nullptr, fresh()));
        CHECK_OK(volfilter_volume_set_spacing(handle, std::array{1.0, 1.0, 1.0}.data()));
    }

    std::vector<float> voxels;
};

TEST_CASE("C registers, and applies the transform both ways") {
    const Waves fixed(0);
    const Waves moving(2);
    HeldOptions options;
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_OK(volfilter_options_name_volume(options, "fixed", fixed));
    HeldVolume moved;
    HeldTransform transform;
    CHECK_OK(volfilter_register(Steps{"register", "@fixed", "--model", "translation"}, moving, options,
                                moved.fresh(), transform.fresh()));
    HeldTransform inverse;
    CHECK_OK(volfilter_transform_inverse(transform, inverse.fresh()));
    std::array<double, 12> matrix{};
    CHECK_OK(volfilter_transform_matrix(inverse, matrix.data()));
    CHECK(volfilter_transform_is_linear(inverse) == 1);
    CHECK(std::abs(matrix[3] + 2) < 0.05);

    const auto is_near = [](const volfilter_volume* volume, const Waves& expected, double within = 0.03) {
        constexpr std::int64_t middle = (16 * side + 16) * side + 16;
        return std::abs(static_cast<const float*>(volfilter_volume_data(volume))[middle] -
                        expected.voxels[middle]) < within;
    };
    CHECK(is_near(moved, fixed));
    CHECK_FALSE(is_near(moved, moving, 0.5));
    CHECK_OK(volfilter_transform_apply(inverse, fixed, nullptr, moved.fresh()));
    CHECK(is_near(moved, moving));
    CHECK_OK(volfilter_options_name_transform(options, "t", transform));
    CHECK_OK(volfilter_run(Steps{"transform", "@t"}, moving, options, moved.fresh()));
    CHECK(is_near(moved, fixed));

    const test::TemporaryFolder folder;
    for (const std::string& name : {folder / "t.mat", folder / "t.nii"}) {
        CHECK_OK(volfilter_transform_write(transform, name.c_str(), nullptr));
        CHECK_OK(volfilter_run(Steps{"transform", name.c_str()}, moving, nullptr, moved.fresh()));
        CHECK(is_near(moved, fixed));
    }

    CHECK_OK(volfilter_register(Steps{"register", "@fixed", "--model", "deformable"}, moving, options,
                                nullptr, transform.fresh()));
    CHECK(volfilter_transform_is_linear(transform) == 0);
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "not linear", volfilter_transform_matrix(transform, matrix.data()));
    CHECK_OK(volfilter_transform_inverse(transform, inverse.fresh()));
    CHECK_OK(volfilter_transform_apply(inverse, fixed, nullptr, moved.fresh()));
    CHECK(is_near(moved, moving, 0.15));  // a third of a voxel
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "register",
                volfilter_register(Steps{"flip", "x"}, moving, options, nullptr, transform.fresh()));
}

}  // namespace c_transforms
