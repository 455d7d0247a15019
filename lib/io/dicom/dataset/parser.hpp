#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "io/dicom/dataset/attributes.hpp"

namespace volfilter::io::dicom {

/// DCMTK's parser, on one file. The caller steps over what is too large to hold at once: the items of frames,
/// and the pixels. Every failure is a FileError, and nothing is printed.
class Parser {
public:
    /// What stands before a value.
    struct Mark {
        std::uint32_t code = 0;
        std::string vr;  ///< empty if implicit
        std::uint32_t length = 0;
    };
    struct Encoding {
        bool explicit_vr = true;
        bool big_endian = false;
    };
    /// Whether an element is wanted, by its code.
    using Filter = std::function<bool(std::uint32_t)>;

    static constexpr std::uint32_t undefined_length = 0xFFFF'FFFF;

    explicit Parser(const std::string& path);
    ~Parser();

    Encoding encoding;

    /// Counts inflated bytes, once `inflate` was called.
    std::uint64_t position() const;
    bool at_end();
    /// Fewer at the end of the file. At most 512.
    std::string peek(std::size_t count);
    void read(std::span<std::byte> into);
    void skip(std::uint64_t count);
    /// The rest of the file is deflated.
    void inflate();
    /// Whether the element that comes next names its VR.
    bool is_explicit();

    Mark next_mark();
    /// Parses the elements before the first whose code is at least `stop`. A failure leaves those before it.
    void read_until(std::uint32_t stop, Attributes& into);
    /// Parses the items of the sequence whose mark was just read, one at a time.
    void read_items(const Mark& sequence, const Filter& wanted, const std::function<void(Attributes)>& take);

    [[noreturn]] void fail(const std::string& reason) const;

private:
    class Stream;

    Parser(std::unique_ptr<Stream> stream, int depth);
    void parse_until(std::uint32_t stop, Attributes& into);
    template <class Item>
    void convert(Item& item, const Filter& wanted, bool explicit_vr, int depth, Attributes& into) const;

    std::unique_ptr<Stream> stream_;
    int depth_ = 0;
};

/// Text in the character sets that Specific Character Set names, as UTF-8. What cannot be told is '?'.
std::string to_utf8(std::string_view text, std::string_view character_set);

}  // namespace volfilter::io::dicom
