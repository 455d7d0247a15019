#include "platform/encodings.hpp"

#include <iconv.h>

#include <cstdint>

#include "core/text.hpp"
#include "volfilter/error.hpp"

namespace volfilter {
namespace {

[[noreturn]] void refuse_encoding() {
    throw FileError("it is not text in an encoding that can be told; save it as UTF-8");
}

std::string converted_from(const char* encoding, std::string bytes) {
    std::string text(3 * bytes.size(), '\0');
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) refuse_encoding();
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t unused = text.size();
    iconv(converter, &from, &unread, &to, &unused);
    iconv_close(converter);
    if (unread > 0) refuse_encoding();
    text.resize(text.size() - unused);
    return text;
}

}  // namespace

std::string decoded_text(std::string_view bytes) {
    std::string text(bytes);
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        text = converted_from("UTF-16", std::move(text));
    } else if (text::as_utf8(bytes) != bytes) {
        text = converted_from("CP1252", std::move(text));
    }
    if (text.find('\0') != std::string::npos) refuse_encoding();
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

}  // namespace volfilter
