#include "io/dicom/dataset/header.hpp"

#include <algorithm>
#include <array>

#include "io/common/messages.hpp"
#include "io/dicom/dataset/parser.hpp"

namespace volfilter::io::dicom {
namespace {

using namespace std::string_view_literals;

/// Sequences whose first item describes the image or frame that holds them, in rising order.
constexpr std::array<std::uint32_t, 28> merged_sequences{
    0x0018'9076,  // DiffusionGradientDirectionSequence
    0x0018'9112,  // MRTimingAndRelatedParametersSequence
    0x0018'9114,  // MREchoSequence
    0x0018'9115,  // MRModifierSequence
    0x0018'9117,  // MRDiffusionSequence
    0x0018'9118,  // CardiacSynchronizationSequence
    0x0018'9197,  // MRVelocityEncodingSequence
    0x0018'9226,  // MRImageFrameTypeSequence
    0x0018'9251,  // MRArterialSpinLabelingSequence
    0x0018'9314,  // CTReconstructionSequence
    0x0018'9325,  // CTXRayDetailsSequence
    0x0018'9329,  // CTImageFrameTypeSequence
    0x0018'9364,  // MultienergyCTCharacteristicsSequence
    0x0018'9601,  // DiffusionBMatrixSequence
    0x0018'9751,  // PETFrameTypeSequence
    0x0020'9111,  // FrameContentSequence
    0x0020'9113,  // PlanePositionSequence
    0x0020'9116,  // PlaneOrientationSequence
    0x0020'9253,  // RespiratorySynchronizationSequence
    0x0020'9310,  // TemporalPositionSequence
    0x0028'3000,  // ModalityLUTSequence
    0x0028'9110,  // PixelMeasuresSequence
    0x0028'9145,  // PixelValueTransformationSequence
    0x0040'9092,  // ParametricMapFrameTypeSequence
    0x0048'0207,  // OpticalPathIdentificationSequence
    0x0048'021A,  // PlanePositionSlideSequence
    0x0054'0022,  // DetectorInformationSequence
    0x0062'000A,  // SegmentIdentificationSequence
};

bool is_merged(std::uint32_t code) {
    return std::ranges::binary_search(merged_sequences, code);
}

bool describes_a_frame(std::uint32_t code) {
    return is_merged(code) || code == tag::real_world_value_mapping_sequence.code;
}

/// Puts the elements of those sequences in the place of the sequences.
Attributes merged(Attributes attributes) {
    for (const std::uint32_t code : merged_sequences) {
        auto sequence = attributes.elements.extract(code);
        if (sequence.empty() || sequence.mapped().items.empty()) continue;
        for (auto& [inner, element] : merged(std::move(sequence.mapped().items.front())).elements) {
            if (!element.bytes.empty() || !element.items.empty())
                attributes.elements[inner] = std::move(element);
        }
    }
    return attributes;
}

void merge_shared_groups(Attributes& file) {
    Attributes shared = file.first_item(tag::shared_functional_groups_sequence);
    std::erase_if(shared.elements, [](const auto& element) { return !describes_a_frame(element.first); });
    file = merged(std::move(file));
    for (auto& [code, element] : merged(std::move(shared)).elements) file.elements[code] = std::move(element);
}

/// Its length is not trusted, as writers get it wrong.
void read_file_meta(Parser& parser, Attributes& into) {
    parser.encoding.explicit_vr = parser.is_explicit();
    while (parser.peek(2) == "\2\0"sv) {
        const Parser::Mark mark = parser.next_mark();
        std::string value = parser.peek(std::min<std::uint32_t>(mark.length, 128));
        parser.skip(mark.length);
        into.elements[mark.code] = {mark.vr, std::move(value)};
    }
}

void locate_pixels(Parser& parser, const Parser::Mark& pixels, Header& header) {
    if (pixels.length != Parser::undefined_length) {
        header.pixels = {parser.position(), pixels.length};
        header.pixels_are_words = pixels.vr == "OW";
        parser.skip(pixels.length);
    } else {
        parser.skip(parser.next_mark().length);  // the offset table, which may be empty
        for (Parser::Mark mark = parser.next_mark(); mark.code != 0xFFFE'E0DD; mark = parser.next_mark()) {
            if (mark.code != 0xFFFE'E000) parser.fail("its pixels hold something other than fragments");
            const std::string start = parser.peek(std::min<std::uint32_t>(mark.length, 8));
            if (start.starts_with("\xFF\xD8\xFF") || start.starts_with("\xFF\x4F\xFF\x51") ||
                start.ends_with("jP  ")) {
                header.stream_starts.push_back(header.fragments.size());
            }
            header.fragments.push_back({parser.position(), mark.length});
            parser.skip(mark.length);
        }
    }
    header.pixel_tag = pixels.code;
}

void parse(Header& header) {
    Parser parser(header.path);
    const std::string start = parser.peek(132);
    if (start.size() < 132) parser.fail("it ends before its header");
    if (!looks_like_dicom(start)) refuse("{} is no DICOM file: it lacks the mark DICM", header.path);
    if (start.ends_with("DICM")) parser.skip(132);
    read_file_meta(parser, *header.attributes);

    const std::string syntax(header.attributes->text(tag::transfer_syntax_uid));
    if (syntax == "1.2.840.10008.1.2.1.99") {
        header.deflated_from = parser.position();
        parser.inflate();
    }
    if (parser.peek(8).size() < 8) parser.fail("it ends before its first element");
    header.big_endian = syntax == "1.2.840.10008.1.2.2" || (syntax.empty() && parser.peek(2) == "\0\x08"sv);
    // The elements decide, since some writers name one syntax and use another.
    parser.encoding = {parser.is_explicit(), header.big_endian};
    parser.read_until(tag::per_frame_functional_groups_sequence.code, *header.attributes);
    merge_shared_groups(*header.attributes);

    while (header.pixel_tag == 0 && !parser.at_end()) {
        const Parser::Mark mark = parser.next_mark();
        if (mark.code == tag::pixel_data.code || mark.code == tag::float_pixel_data.code ||
            mark.code == tag::double_float_pixel_data.code) {
            locate_pixels(parser, mark, header);
        } else if (mark.code == tag::per_frame_functional_groups_sequence.code) {
            parser.read_items(mark, describes_a_frame, [&](Attributes groups) {
                header.frames.emplace_back(merged(std::move(groups))).inherited = header.attributes;
            });
        } else if (mark.length == Parser::undefined_length) {
            parser.read_items(mark, describes_a_frame, [](const Attributes& /*unwanted*/) {});
        } else {
            parser.skip(mark.length);
        }
    }
}

}  // namespace

bool looks_like_dicom(std::string_view first) {
    if (first.size() < 132) return false;
    if (first.substr(128, 4) == "DICM") return true;
    // Without the preamble, a file opens with a short element from the start of group 2 or 8.
    const std::string_view group = first.substr(0, 2);
    const bool has_vr =
        std::ranges::count(std::array{"UL"sv, "CS"sv, "UI"sv, "OB"sv, "DA"sv, "TM"sv, "SH"sv, "UN"sv},
                           first.substr(4, 2)) > 0;
    // The sizes that open an MRC file can pass for a group's length, but that has 4 bytes and the group
    // follows.
    if (!has_vr && first[2] == 0 && (first[4] != 4 || first.substr(12, 2) != group)) return false;
    return (group == "\2\0"sv || group == "\x08\0"sv) && static_cast<unsigned char>(first[2]) <= 0x16 &&
           first[3] == 0 && (has_vr || (first[4] > 0 && first.substr(5, 3) == "\0\0\0"sv));
}

Header read_header(const std::string& path) {
    Header header;
    header.path = path;
    try {
        parse(header);
    } catch (const FileError& error) {
        header.problem = error.what();
    }
    return header;
}

}  // namespace volfilter::io::dicom
