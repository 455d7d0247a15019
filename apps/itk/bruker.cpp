#include <itkMetaDataObject.h>

#include <cmath>
#include <filesystem>

#include "requests.hpp"

namespace volfilter::itk_module {

void amend_bruker(const itk::ImageIOBase& io, Image& image) {
    const auto numbers = [&](const char* name) {
        std::vector<double> values;
        itk::ExposeMetaData(io.GetMetaDataDictionary(), name, values);
        return values;
    };
    const auto number = [&](const char* name) {
        double value = 0;
        itk::ExposeMetaData(io.GetMetaDataDictionary(), name, value);
        return value;
    };
    const double dimensions = number("VisuCoreDim");
    require(dimensions == 2 || dimensions == 3, "it is a spectrum or a profile, and no image");
    const bool has_slices = dimensions == 2;
    const std::size_t frames = image.times * (has_slices ? image.extent.z : 1);
    require(number("VisuCoreFrameCount") == static_cast<double>(frames),
            "its frames do not make up whole volumes");
    require(numbers("VisuCoreDataSlope").size() >= frames && numbers("VisuCoreDataOffs").size() >= frames,
            "visu_pars does not list a slope and an offset for each frame");
    const std::string word = text_entry(io, "VisuCoreWordType");
    const std::size_t bytes = image.bytes() / 4 *
                              (word.starts_with("_8")    ? 1
                               : word.starts_with("_16") ? 2
                                                         : 4);
    require(std::filesystem::file_size(io.GetFileName()) == bytes,
            "it is cut short or damaged, as visu_pars describes " + std::to_string(bytes) + " bytes");

    const std::vector<double> axes = numbers("VisuCoreOrientation");
    const std::vector<double> corners = numbers("VisuCorePosition");
    require(axes.size() >= 9 && corners.size() >= 3, "visu_pars does not say where it lies");
    for (std::size_t i = 9; i < axes.size(); ++i)
        require(std::abs(axes[i] - axes[i % 9]) < 1e-4,
                "its slices lie in several planes, and make no volume");

    // ITK turns the half voxel from the corner to the first centre the wrong way, and guesses the direction
    // of the slices from their plane.
    for (int row = 0; row < 3; ++row) {
        auto& line = image.affine[row];
        for (int axis = 0; axis < 3; ++axis) line[axis] = axes[3 * axis + row] * io.GetSpacing(axis);
        if (has_slices && image.extent.z > 1) line[2] = corners[3 + row] - corners[row];
        line[3] = corners[row] + (line[0] + line[1] + (has_slices ? 0 : line[2])) / 2;
        for (std::int64_t z = 2; has_slices && z < image.extent.z; ++z) {
            const double off = corners[3 * z + row] - corners[row] - static_cast<double>(z) * line[2];
            require(std::abs(off) < 0.01 * io.GetSpacing(2), "its slices are not evenly spaced");
        }
    }
    if (numbers("VisuAcqRepetitionTime").empty()) image.time_step = 0;
}

}  // namespace volfilter::itk_module
