// What ITK overlooks in an HDF5 file.

#include <itk_hdf5.h>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

/// Positive for a link or a data set that leads into another file.
herr_t leads_out(hid_t file, const char* name, const H5L_info_t* link, void* /*nothing*/) {
    if (link->type != H5L_TYPE_HARD) return link->type == H5L_TYPE_SOFT ? 0 : 1;
    const hid_t data = H5Dopen2(file, name, H5P_DEFAULT);
    if (data < 0) return 0;
    const hid_t properties = H5Dget_create_plist(data);
    const bool outside = H5Pget_external_count(properties) > 0 || H5Pget_layout(properties) == H5D_VIRTUAL;
    H5Pclose(properties);
    H5Dclose(data);
    return outside ? 1 : 0;
}

/// ITK takes the mean step for that of every slice.
bool has_uneven_axis(hid_t file) {
    for (const std::string axis : {"x", "y", "z"}) {
        const std::string name = "/minc-2.0/dimensions/" + axis + "space";
        const hid_t spacing = H5Aopen_by_name(file, name.c_str(), "spacing", H5P_DEFAULT, H5P_DEFAULT);
        if (spacing < 0) continue;
        const hid_t type = H5Aget_type(spacing);
        std::string text(H5Aget_storage_size(spacing) + sizeof(char*), '\0');
        H5Aread(spacing, type, text.data());
        H5Tclose(type);
        H5Aclose(spacing);
        if (text.starts_with("irregular")) return true;
    }
    return false;
}

}  // namespace

void set_minc_range(const std::string& path, const std::array<double, 2>& range) {
    const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    const hid_t group = H5Gopen2(file, "/minc-2.0/image/0", H5P_DEFAULT);
    const hid_t image = H5Dopen2(group, "image", H5P_DEFAULT);
    const hid_t valid = H5Aopen(image, "valid_range", H5P_DEFAULT);
    bool done = H5Awrite(valid, H5T_NATIVE_DOUBLE, range.data()) >= 0;
    H5Aclose(valid);
    H5Dclose(image);
    for (const std::size_t end : {0, 1}) {
        const hid_t real = H5Dopen2(group, end == 0 ? "image-min" : "image-max", H5P_DEFAULT);
        done = done && H5Dwrite(real, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &range[end]) >= 0;
        H5Dclose(real);
    }
    H5Gclose(group);
    require(H5Fclose(file) >= 0 && done, "its range of values cannot be stored");
}

void check_hdf5(const std::string& path, const char* group, bool trust_paths) {
    const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    require(file >= 0, "it is cut short or damaged");
    const htri_t has_group = H5Lexists(file, group, H5P_DEFAULT);
    const bool is_transform = H5Lexists(file, "TransformGroup", H5P_DEFAULT) > 0;
    const herr_t found = trust_paths ? 0 : H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, leads_out, nullptr);
    const bool is_uneven = found == 0 && has_uneven_axis(file);
    H5Fclose(file);
    require(!is_uneven, "its slices are not evenly spaced");
    require(has_group >= 0 && found >= 0, "it is damaged");
    require(has_group > 0, is_transform ? "it holds a transform, which the step 'transform' applies"
                                        : std::string("it is HDF5, but has no group /") + group);
    require(found == 0, is_transform ? "it takes data from other files"
                                     : "it takes data from other files; if you trust it, give --trust-paths");
}

}  // namespace volfilter::itk_module
