#include <vector>

#include "c/handles.hpp"

struct volfilter_series_list {
    std::vector<std::map<std::string, std::string, std::less<>>> fields;
};

using namespace volfilter;

volfilter_status volfilter_series_list_new(const char* path, volfilter_series_list** list) {
    return c::made(list, "list", [&] {
        volfilter_series_list made;
        for (const SeriesSummary& series : list_series(c::given(path, "path"))) {
            made.fields.push_back({{"number", series.number ? std::to_string(*series.number) : ""},
                                   {"description", series.description},
                                   {"modality", series.modality},
                                   {"kind", series.kind},
                                   {"uid", series.uid},
                                   {"images", std::to_string(series.images)},
                                   {"columns", std::to_string(series.columns)},
                                   {"rows", std::to_string(series.rows)}});
        }
        return made;
    });
}

void volfilter_series_list_free(volfilter_series_list* list) {
    delete list;
}

size_t volfilter_series_count(const volfilter_series_list* list) {
    return list == nullptr ? 0 : list->fields.size();
}

const char* volfilter_series_text(const volfilter_series_list* list, size_t place, const char* field) {
    if (place >= volfilter_series_count(list) || field == nullptr) return nullptr;
    const auto found = list->fields[place].find(field);
    return found == list->fields[place].end() ? nullptr : found->second.c_str();
}
