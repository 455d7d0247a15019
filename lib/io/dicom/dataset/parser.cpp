// The one file that sees DCMTK. GDCM's parser is not used, because it aborts on many a file that is cut
// short.

#include "io/dicom/dataset/parser.hpp"

#include <dcmtk/config/osconfig.h>
// The others need osconfig.h before them.
#include <dcmtk/dcmdata/dcdatset.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcistrma.h>
#include <dcmtk/dcmdata/dcsequen.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/oflog/appender.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "platform/child.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr std::uint32_t item_code = 0xFFFE'E000;
constexpr std::uint32_t sequence_end_code = 0xFFFE'E0DD;
/// Longer values are passed over. A look-up table of 65,536 doubles fits.
constexpr Uint32 longest_value = 1 << 20;
/// Nothing that is read lies in more sequences than this.
constexpr int deepest_item = 6;
/// Those whose length has 16 bits (PS3.5 7.1.2), in rising order.
constexpr std::array<std::string_view, 21> short_vrs{"AE", "AS", "AT", "CS", "DA", "DS", "DT",
                                                     "FD", "FL", "IS", "LO", "LT", "PN", "SH",
                                                     "SL", "SS", "ST", "TM", "UI", "UL", "US"};

E_TransferSyntax syntax_of(const Parser::Encoding& encoding) {
    if (encoding.big_endian) return encoding.explicit_vr ? EXS_BigEndianExplicit : EXS_BigEndianImplicit;
    return encoding.explicit_vr ? EXS_LittleEndianExplicit : EXS_LittleEndianImplicit;
}

/// A wheel carries DCMTK's dictionary beside this code, as the machine may have none. DCMTK reads the
/// variable once.
bool load_carried_dictionary() {
    const std::vector<std::filesystem::path> folders = code_folders();
    std::error_code error;
    if (folders.empty() || !std::filesystem::exists(folders[0] / "dcmtk.dic", error)) return false;
    const system::ScopedVariable variable("DCMDICTPATH", folders[0] / "dcmtk.dic");
    return dcmDataDict.isDictionaryLoaded();
}

}  // namespace

/// While one lives, DCMTK is silent on this thread. An application's own use of it logs as before.
class Silence {
public:
    Silence() {
        [[maybe_unused]] static const bool installed = [] {
            dcmtk::log4cplus::Logger logger = dcmtk::log4cplus::Logger::getInstance("dcmtk.dcmdata");
            logger.addAppender(dcmtk::log4cplus::SharedAppenderPtr(new Gate(logger.getParent())));
            logger.setAdditivity(false);
            return true;
        }();
        ++alive;
    }
    ~Silence() { --alive; }
    Silence(const Silence&) = delete;
    Silence& operator=(const Silence&) = delete;

private:
    struct Gate final : dcmtk::log4cplus::Appender {
        explicit Gate(dcmtk::log4cplus::Logger parent) : next(std::move(parent)) {}
        ~Gate() override { destructorImpl(); }
        void close() override {}
        void append(const dcmtk::log4cplus::spi::InternalLoggingEvent& event) override {
            if (alive == 0) next.callAppenders(event);
        }

        dcmtk::log4cplus::Logger next;
    };

    static inline thread_local int alive = 0;
};

/// A file through a window, or bytes in memory.
class Producer final : public DcmProducer {
public:
    explicit Producer(File file) : size_(static_cast<offile_off_t>(file.size())), file_(std::move(file)) {}
    explicit Producer(std::string bytes) : size_(std::ssize(bytes)), window_(std::move(bytes)) {}

    OFBool good() const override { return error.empty(); }
    OFCondition status() const override { return good() ? EC_Normal : EC_InvalidStream; }
    OFBool eos() override { return at_ == size_; }
    offile_off_t avail() override { return good() ? size_ - at_ : 0; }
    void putback(offile_off_t count) override { at_ -= count; }
    offile_off_t skip(offile_off_t count) override {
        count = std::min(count, avail());
        at_ += count;
        return count;
    }

    offile_off_t read(void* into, offile_off_t count) override try {
        count = std::min(count, avail());
        if (count <= 0) return 0;
        if (file_ && (at_ < window_at_ || at_ + count > window_at_ + std::ssize(window_))) {
            window_at_ = at_;
            window_.resize(std::min(std::max<offile_off_t>(count, 8192), size_ - at_));
            file_->read_at(at_, std::as_writable_bytes(std::span(window_)));
        }
        std::memcpy(into, &window_[at_ - window_at_], count);
        return skip(count);
    } catch (const FileError& failure) {  // DCMTK would leak if it passed through
        error = failure.what();
        return 0;
    }

    std::string error;

private:
    offile_off_t size_;
    std::optional<File> file_;
    std::string window_;
    offile_off_t window_at_ = 0;
    offile_off_t at_ = 0;
};

/// Stands for a value that is passed over.
struct NeverLoaded final : DcmInputStreamFactory {
    DcmInputStream* create() const override { return nullptr; }
    DcmInputStreamFactory* clone() const override { return new NeverLoaded; }
    DcmInputStreamFactoryType ident() const override { return DFT_DcmInputTempFileStreamFactory; }
};

/// A base of the stream, so that the producer outlives DCMTK's part of it.
struct Produced {
    Producer producer;
};

class Parser::Stream final : public Produced, public DcmInputStream {
public:
    template <class From>
    Stream(From from, std::string file_name)
        : Produced{Producer(std::move(from))}, DcmInputStream(&producer), name(std::move(file_name)) {
        [[maybe_unused]] static const bool is_carried = load_carried_dictionary();
    }

    DcmInputStreamFactory* newFactory() const override { return new NeverLoaded; }
    OFBool good() const override { return !too_deep && DcmInputStream::good(); }
    OFCondition status() const override { return too_deep ? EC_CorruptedData : DcmInputStream::status(); }

    /// DCMTK marks before each element. It recurses into sequences without a limit, and would overrun the
    /// stack.
    void mark() override {
        const auto here = reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
        too_deep = too_deep || std::abs(here - stack_at_start_) > 256 << 10;
        DcmInputStream::mark();
    }

    std::string name;
    bool too_deep = false;

private:
    Silence silence_;
    std::intptr_t stack_at_start_ = reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
};

Parser::Parser(const std::string& path) : Parser(std::make_unique<Stream>(File::open(path), path), 0) {}
Parser::Parser(std::unique_ptr<Stream> stream, int depth) : stream_(std::move(stream)), depth_(depth) {}
Parser::~Parser() = default;

void Parser::fail(const std::string& reason) const {
    if (!stream_->producer.good()) throw FileError(stream_->producer.error);
    refuse("{} is cut short or damaged at byte {}: {}", stream_->name, position(),
           stream_->too_deep ? "its sequences are nested without end" : reason);
}

std::uint64_t Parser::position() const {
    return stream_->tell();
}

bool Parser::at_end() {
    return peek(1).empty();
}

std::string Parser::peek(std::size_t count) {
    std::string bytes(count, '\0');
    stream_->mark();
    bytes.resize(stream_->read(bytes.data(), std::ssize(bytes)));
    stream_->putback();
    return bytes;
}

void Parser::read(std::span<std::byte> into) {
    while (!into.empty()) {
        const offile_off_t count = stream_->read(into.data(), std::ssize(into));
        if (count <= 0) fail("it ends within an element");
        into = into.subspan(count);
    }
}

void Parser::skip(std::uint64_t count) {
    while (count > 0) {
        const offile_off_t done = stream_->skip(static_cast<offile_off_t>(count));
        if (done <= 0) fail("it ends within an element");
        count -= done;
    }
}

void Parser::inflate() {
    if (const OFCondition result = stream_->installCompressionFilter(ESC_zlib); result.bad())
        fail(result.text());
}

bool Parser::is_explicit() {
    const std::string start = peek(6);
    return start.size() == 6 && DcmVR(start.c_str() + 4).isStandard();
}

Parser::Mark Parser::next_mark() {
    const auto take = [&](std::size_t size) {
        std::uint32_t value = 0;
        const std::span bytes = std::as_writable_bytes(std::span(&value, 1)).first(size);
        read(bytes);
        if (encoding.big_endian) std::ranges::reverse(bytes);
        return value;
    };
    const bool may_have_vr = encoding.explicit_vr && is_explicit();
    Mark mark;
    mark.code = take(2) << 16;
    mark.code |= take(2);
    bool is_long = true;
    if (may_have_vr && mark.code >> 16 != 0xFFFE) {
        mark.vr = peek(2);
        is_long = DcmVR(mark.vr.c_str()).usesExtendedLengthEncoding();
        skip(is_long ? 4 : 2);
    }
    mark.length = take(is_long ? 4 : 2);
    return mark;
}

template <class Item>
void Parser::convert(Item& item, const Filter& wanted, bool explicit_vr, int depth, Attributes& into) const {
    for (DcmObject* object = nullptr; (object = item.nextInContainer(object)) != nullptr;) {
        const std::uint32_t code = std::uint32_t{object->getGTag()} << 16 | object->getETag();
        if (object->transferState() != ERW_ready || (wanted && !wanted(code))) continue;
        Attributes::Element& element = into.elements.try_emplace(into.elements.end(), code)->second;
        if (object->ident() == EVR_SQ) {
            element.vr = "SQ";
            for (DcmObject* each = nullptr; depth < deepest_item && (each = object->nextInContainer(each));)
                convert(*each, {}, explicit_vr, depth + 1, element.items.emplace_back());
            continue;
        }
        auto& value = static_cast<DcmElement&>(*object);
        if (value.getLengthField() > longest_value || !value.valueLoaded()) continue;
        // The dictionary is not trusted with private tags, whose makers change them.
        if (explicit_vr || (code >> 16 & 1) == 0) element.vr = value.getTag().getVR().getValidVRName();
        element.bytes.resize(value.getLengthField());
        if (element.bytes.empty()) continue;
        if (value.getPartialValue(element.bytes.data(), 0, element.bytes.size(), nullptr, EBO_LittleEndian)
                .bad())
            element.bytes.clear();

        // A sequence that its writer or the dictionary did not know comes as bytes (PS3.5 6.2.2).
        const bool is_unknown = element.vr.empty() || element.vr == "UN";
        if (!is_unknown || depth >= deepest_item ||
            !element.bytes.starts_with(std::string_view("\xFE\xFF\0\xE0", 4)))
            continue;
        try {
            Parser(std::make_unique<Stream>(element.bytes, stream_->name), depth)
                .read_items({code, "UN", static_cast<std::uint32_t>(element.bytes.size())}, {},
                            [&](Attributes each) { element.items.push_back(std::move(each)); });
        } catch (const FileError&) {
            element.items.clear();
        }
    }
}

void Parser::read_until(std::uint32_t stop, Attributes& into) {
    // DCMTK takes several allocations, locks and a search of its dictionary for each element. So values that
    // need no parsing are copied as they are, for as long as the elements are in order.
    for (std::uint32_t last = 0; !encoding.big_endian;) {
        std::array<char, 12> next{};
        stream_->mark();
        const bool is_whole = stream_->read(next.data(), next.size()) == std::ssize(next);
        stream_->putback();
        const auto number = [&]<class T>(std::size_t at, T value) {
            std::memcpy(&value, &next[at], sizeof value);
            return std::uint32_t{value};
        };
        const std::uint32_t code = std::rotl(number(0, std::uint32_t{}), 16);
        if (!is_whole || code <= last || code >> 16 == 0xFFFE) break;
        if (code >= stop) return;
        last = code;
        const std::string_view vr(&next[4], encoding.explicit_vr ? 2 : 0);
        const std::uint32_t length = vr.empty() ? number(4, std::uint32_t{}) : number(6, std::uint16_t{});
        const bool is_plain =
            vr.empty() ? length <= longest_value && std::rotl(number(8, std::uint32_t{}), 16) != item_code
                       : std::ranges::binary_search(short_vrs, vr);
        if (!is_plain) {
            parse_until(code + 1, into);
            continue;
        }
        Attributes::Element element{std::string(vr), std::string(length, '\0')};
        skip(8);
        read(std::as_writable_bytes(std::span(element.bytes)));
        into.elements.insert_or_assign(into.elements.end(), code, std::move(element));
    }
    parse_until(stop, into);
}

void Parser::parse_until(std::uint32_t stop, Attributes& into) {
    DcmDataset dataset;
    dataset.transferInit();
    const OFCondition result = dataset.readUntilTag(*stream_, syntax_of(encoding), EGL_noChange,
                                                    longest_value, DcmTagKey(stop >> 16, stop & 0xFFFF));
    convert(dataset, {}, encoding.explicit_vr, 0, into);
    if (result.bad()) fail(stream_->eos() ? "it ends within an element" : result.text());
    if (!stream_->eos()) stream_->putback();  // to the mark of the element that stopped it
}

void Parser::read_items(const Mark& sequence, const Filter& wanted,
                        const std::function<void(Attributes)>& take) {
    const Encoding outer = encoding;
    if (sequence.vr == "UN") encoding = {.explicit_vr = false};
    for (const std::uint64_t end = position() + sequence.length;
         sequence.length == undefined_length || position() < end;) {
        const Mark mark = next_mark();
        if (mark.code == sequence_end_code) break;
        if (mark.code != item_code) fail("a sequence holds something other than items");
        DcmItem item(DcmTag(item_code >> 16, item_code & 0xFFFF, EVR_na), mark.length);
        item.transferInit();
        if (mark.length > 0) {
            const OFCondition result = item.read(*stream_, syntax_of(encoding), EGL_noChange, longest_value);
            if (result.bad()) fail(stream_->eos() ? "it ends within an element" : result.text());
        }
        Attributes attributes;
        convert(item, wanted, encoding.explicit_vr, depth_ + 1, attributes);
        take(std::move(attributes));
    }
    encoding = outer;
}

std::string to_utf8(std::string_view text, std::string_view character_set) {
    const auto is_ascii = [](unsigned char letter) { return letter < 0x80 && letter != 0x1B; };
    if (std::ranges::all_of(text, is_ascii)) return std::string(text);
    if (character_set.empty() || character_set == "ISO_IR 192") return as_utf8(text);
    const Silence silence;
    OFString converted;
    DcmSpecificCharacterSet sets;
    if (sets.selectCharacterSet(OFString(character_set.data(), character_set.size())).good() &&
        sets.convertString(text.data(), text.size(), converted).good()) {
        return {converted.c_str(), converted.size()};
    }
    // The C library knows the Japanese sets only together with their escapes.
    OFCharacterEncoding japanese;
    if (japanese.selectEncoding("ISO-2022-JP-2", "UTF-8").good() &&
        japanese.convertString(text.data(), text.size(), converted).good()) {
        return {converted.c_str(), converted.size()};
    }
    std::string plain(text);
    std::ranges::replace_if(plain, std::not_fn(is_ascii), '?');
    return plain;
}

}  // namespace volfilter::io::dicom
