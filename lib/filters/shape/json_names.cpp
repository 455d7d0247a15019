#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "filters/shape/label_names.hpp"
#include "volfilter/error.hpp"

namespace volfilter::shape {
namespace {

using Json = nlohmann::json;

std::optional<std::int64_t> label_in(const Json& value) {
    if (value.is_array() && value.size() == 1 && value[0].is_primitive()) return label_in(value[0]);
    if (value.is_string()) return to_label(value.get_ref<const std::string&>());
    return value.is_number() ? to_label(value.dump()) : std::nullopt;
}

/// A name, or an object that has one.
const std::string* name_in(const Json& value) {
    if (!value.is_object()) return value.get_ptr<const std::string*>();
    const std::string* name = nullptr;
    int best = 0;
    for (const auto& [key, field] : value.items()) {
        if (!field.is_string() || heads_names(key) <= best) continue;
        best = heads_names(key);
        name = field.get_ptr<const std::string*>();
    }
    return name;
}

/// nnU-Net's first version has "1": "liver", and its second "liver": 1.
void add_pairs(const Json& table, Names& names) {
    for (const auto& [key, value] : table.items()) {
        const std::string* name = name_in(value);
        if (const auto label = to_label(key); label && name != nullptr) {
            add_name(names, *label, *name);
        } else if (const auto own = label_in(value)) {
            add_name(names, *own, key);
        } else if (!value.is_array() || !std::ranges::all_of(value, &Json::is_number)) {
            // A list of numbers is a region of several labels, which names none of them.
            throw FileError(fmt::format("its entry '{:.60}' is no pair of a label and a name", key));
        }
    }
}

void add_objects(const Json& list, Names& names) {
    for (const Json& entry : list) {
        std::optional<std::int64_t> label;
        for (const auto& [key, field] : entry.items()) {
            const std::optional<std::int64_t> own = heads_labels(key) ? label_in(field) : std::nullopt;
            if (own && label && own != label)
                throw FileError(fmt::format("an entry has both {} and {} for its label", *label, *own));
            if (own) label = own;
        }
        const std::string* name = name_in(entry);
        if (!label || name == nullptr) throw FileError("each entry of a list needs a 'label' and a 'name'");
        add_name(names, *label, *name);
    }
}

}  // namespace

Names names_in_json(std::string_view text) {
    Json whole;
    try {
        whole = Json::parse(text, nullptr, true, true);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        throw FileError(fmt::format("it is no valid JSON:{:.200}", message.substr(message.find(']') + 1)));
    }
    const auto inner = whole.find("labels");
    const Json& table = inner != whole.end() && inner->is_structured() ? *inner : whole;
    Names names;
    table.is_object() ? add_pairs(table, names) : add_objects(table, names);
    return names;
}

}  // namespace volfilter::shape
