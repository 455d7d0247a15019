#include "io/zarr/labels.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/zarr/node.hpp"
#include "io/zarr/zarr.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
using nlohmann::json;

std::optional<LabelsPath> LabelsPath::of(const fs::path& path) {
    const fs::path whole = (path / "").lexically_normal().parent_path();
    const fs::path image = whole.parent_path().parent_path();
    const auto is_store = [](const fs::path& part) { return text::lower(part.string()).ends_with(".zarr"); };
    if (whole.parent_path().filename() != "labels" || std::none_of(image.begin(), image.end(), is_store))
        return {};
    return LabelsPath{image, whole.filename()};
}

std::map<std::string, std::string> LabelsPath::group_documents(int zarr_version) const {
    if (as_utf8(name) != name) refuse("the name of labels must be UTF-8, unlike '{}'", printable(name));
    json attributes = is_zarr(group()) ? ZarrNode(group()).attributes : json::object();
    try {
        json& ome = zarr_version == 3 ? attributes["ome"] : attributes;
        if (zarr_version == 3) ome["version"] = "0.5";
        json& list = ome["labels"];
        if (std::find(list.begin(), list.end(), name) == list.end()) list.push_back(name);
    } catch (const json::exception&) {
        refuse("the Zarr metadata of {} is damaged: it holds no list of labels", group().string());
    }
    return zarr_group_documents(attributes, zarr_version);
}

}  // namespace volfilter::io
