// What ITK overlooks in an HDF5 file, and what it would write only from several copies in doubles.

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

/// Writes lists into a new file. It notes no times, so that equal contents give equal files.
class ListWriter {
public:
    explicit ListWriter(const std::string& path)
        : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {
        H5Pset_create_intermediate_group(with_groups_, 1);
        H5Pset_obj_track_times(timeless_, false);
        H5Tset_size(text_, H5T_VARIABLE);
    }

    void add(const std::string& name, hid_t type, const void* values, hsize_t count) {
        const hid_t space = H5Screate_simple(1, &count, nullptr);
        const hid_t list = H5Dcreate2(file_, name.c_str(), type, space, with_groups_, timeless_, H5P_DEFAULT);
        is_whole_ &= H5Dwrite(list, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
        is_whole_ &= H5Dclose(list) >= 0;
        H5Sclose(space);
    }
    void add(const std::string& name, const char* text) {
        add(name, text_, static_cast<const void*>(&text), 1);
    }

    void close() const {
        H5Tclose(text_);
        H5Pclose(timeless_);
        H5Pclose(with_groups_);
        require(H5Fclose(file_) >= 0 && is_whole_, "HDF5 has failed to write it");
    }

private:
    hid_t file_;
    hid_t with_groups_ = H5Pcreate(H5P_LINK_CREATE);
    hid_t timeless_ = H5Pcreate(H5P_DATASET_CREATE);
    hid_t text_ = H5Tcopy(H5T_C_S1);
    bool is_whole_ = true;
};

}  // namespace

void save_transform(const std::string& path, const std::vector<SavedMember>& members) {
    ListWriter file(path);
    int groups = 0;
    const auto next_group = [&](const std::string& kind) {
        std::string name = "/TransformGroup/" + std::to_string(groups++) + "/Transform";
        file.add(name + "Type", kind.c_str());
        return name;
    };
    const std::string& first = members.at(0).first.kind;
    if (members.size() > 1) next_group("CompositeTransform" + first.substr(first.find('_')));
    for (const auto& [member, floats] : members) {
        allow_time_for(floats.size() * sizeof(float));
        const std::string name = next_group(member.kind);
        file.add(name + "FixedParameters", H5T_NATIVE_DOUBLE, member.fixed.data(), member.fixed.size());
        if (floats.empty()) {
            file.add(name + "Parameters", H5T_NATIVE_DOUBLE, member.parameters.data(),
                     member.parameters.size());
        } else {
            file.add(name + "Parameters", H5T_NATIVE_FLOAT, floats.data(), floats.size());
        }
    }
    file.close();
}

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
