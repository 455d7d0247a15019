#include "io/dicom/dataset/encode.hpp"

namespace volfilter::io::dicom {
namespace {

void append_number(std::string& to, std::uint64_t value, std::size_t size) {
    to.append(reinterpret_cast<const char*>(&value), size);
}

void append_mark(std::string& to, std::uint32_t code, std::string_view vr, std::size_t length) {
    append_number(to, code >> 16, 2);
    append_number(to, code, 2);
    to += vr;
    const bool is_long =
        vr.starts_with('O') || vr == "SQ" || vr == "UT" || vr == "UN" || vr == "UC" || vr == "UR";
    if (is_long) append_number(to, 0, 2);
    append_number(to, length, is_long || vr.empty() ? 4 : 2);
}

std::string encode_elements(const Attributes& attributes) {
    std::string bytes;
    for (const auto& [code, element] : attributes.elements) {
        std::string value = element.items.empty() ? element.bytes : encode_items(element.items);
        if (value.size() % 2 != 0) value += element.vr == "UI" ? '\0' : ' ';
        append_mark(bytes, code, element.vr, value.size());
        bytes += value;
    }
    return bytes;
}

}  // namespace

std::string encode_items(std::span<const Attributes> items) {
    std::string bytes;
    for (const Attributes& item : items) {
        const std::string elements = encode_elements(item);
        append_mark(bytes, 0xFFFE'E000, {}, elements.size());
        bytes += elements;
    }
    return bytes;
}

std::string encode_header(const Attributes& image, std::size_t pixel_bytes) {
    Attributes meta;
    meta.set(tag::file_meta_information_version, {"\0\1", 2})
        .set(tag::media_storage_sop_class_uid, image.text(tag::sop_class_uid))
        .set(tag::media_storage_sop_instance_uid, image.text(tag::sop_instance_uid))
        .set(tag::transfer_syntax_uid, "1.2.840.10008.1.2.1")
        .set(tag::implementation_class_uid, implementation_uid);
    meta.set_number(tag::file_meta_information_group_length,
                    static_cast<double>(encode_elements(meta).size()));
    std::string bytes = std::string(128, '\0') + "DICM" + encode_elements(meta) + encode_elements(image);
    append_mark(bytes, tag::pixel_data.code, image.integer(tag::bits_allocated, 0) > 8 ? "OW" : "OB",
                pixel_bytes);
    return bytes;
}

}  // namespace volfilter::io::dicom
