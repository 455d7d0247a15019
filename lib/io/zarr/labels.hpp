#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

/// An image keeps its labels in a group "labels", which lists them.
namespace volfilter::io {

/// STORE.zarr/labels/NAME, where the image may also lie deeper in the store.
struct LabelsPath {
    std::filesystem::path image;
    std::string name;

    /// Goes by the text of the path alone.
    static std::optional<LabelsPath> of(const std::filesystem::path& path);

    std::filesystem::path group() const { return image / "labels"; }
    /// The files of that group as it is now, with this name in its list.
    std::map<std::string, std::string> group_documents(int zarr_version) const;
};

}  // namespace volfilter::io
