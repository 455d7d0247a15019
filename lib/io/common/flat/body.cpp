#include "io/common/flat/body.hpp"

#include "io/common/messages.hpp"
#include "platform/file.hpp"

namespace volfilter::io::flat {
namespace {

/// What an editor or a writer may put after the last voxel.
constexpr std::size_t line_end_bytes = 2;

}  // namespace

Body body_after(std::unique_ptr<Decoder> header, const std::string& path, std::uint64_t skip,
                bool big_endian) {
    Body body{.pieces = {{path, 0, skip}}, .encoding = header->encoding(), .big_endian = big_endian};
    body.opened = std::move(header);
    return body;
}

BodyReader::BodyReader(Body body, const VolumeInfo& info, const ReadOptions& options)
    : body_(std::move(body)),
      type_(info.type),
      piece_bytes_(info.bytes() / body_.pieces.size()),
      slice_bytes_(info.frame_bytes() / info.extent.z),
      decoder_(std::move(body_.opened)) {
    if (options.lenient) body_.surplus = std::min(body_.surplus, Surplus::warn);
    if (decoder_) {
        file_ = decoder_->input().file();
        pipe_ = !file_->is_regular();
    }
    for (Piece& piece : body_.pieces) {
        if (pipe_) break;
        const auto file = decoder_ ? file_ : std::make_shared<File>(File::open(piece.path));
        if (!file->is_regular()) refuse("{} is a pipe or device, and this format needs a file", file->name());
        check_size(piece, file, &piece == body_.pieces.data() ? options.on_warning : nullptr);
        if (!file_) file_ = file;
    }
    if (is_random()) decoder_.reset();
}

void BodyReader::refuse_size(const std::string& name, std::uint64_t actual, std::uint64_t needed) const {
    if (body_.surplus != Surplus::refuse) {
        refuse("{} is cut short: it has {} bytes, and its header calls for {}", name, actual, needed);
    }
    const bool is_short = actual < needed;
    refuse_without(is_short ? "" : "lenient",
                   "{} has {} bytes, but --raw describes {}; {}check the size, the type and skip={}", name,
                   actual, needed, is_short ? "it is cut short, or else " : "",
                   is_short ? "" : ", or give --lenient to leave out the rest");
}

void BodyReader::refuse_surplus(const std::string& name, std::string_view verb, std::uint64_t actual,
                                std::uint64_t needed) {
    refuse_without("lenient",
                   "{} {} {} bytes, and its header calls for {}; check the header's size and type, or give "
                   "--lenient to leave out the rest",
                   name, verb, actual, needed);
}

void BodyReader::check_size(Piece& piece, const std::shared_ptr<File>& file,
                            const MessageHandler& on_warning) const {
    const std::uint64_t size = file->size();
    const std::uint64_t encoded = size - std::min(size, piece.offset);
    const bool raw = body_.encoding == Encoding::raw;
    if (body_.at_end) {
        const std::uint64_t decoded =
            raw ? encoded : make_decoder({file, piece.offset}, body_.encoding, type_)->drain();
        piece.skip = decoded - std::min(decoded, piece_bytes_);
    }
    if (piece.offset > size) refuse_size(file->name(), size, piece.offset);
    const std::uint64_t needed = piece.skip + piece_bytes_;
    if (!raw) {
        const EncodingTraits traits = traits_of(body_.encoding);
        if (static_cast<double>(needed) > static_cast<double>(encoded) * traits.greatest_ratio) {
            refuse(
                "{} is cut short, or its header is wrong: {} bytes of {} data cannot hold {} bytes of voxels",
                file->name(), encoded, traits.name, piece_bytes_);
        }
    } else if (encoded < needed || (encoded > needed && body_.surplus == Surplus::refuse)) {
        refuse_size(file->name(), size, piece.offset + needed);
    } else if (body_.surplus != Surplus::ignore && encoded > needed + line_end_bytes) {
        if (body_.surplus == Surplus::suspect && encoded - needed >= slice_bytes_)
            refuse_surplus(file->name(), "has", size, piece.offset + needed);
        warn(on_warning, "{} has {} bytes more than its header calls for; check the header's size and type",
             file->name(), encoded - needed);
    }
}

void BodyReader::read_at(std::uint64_t offset, std::span<std::byte> into) {
    while (!into.empty()) {
        const std::size_t index = offset / piece_bytes_;
        const std::uint64_t within = offset % piece_bytes_;
        const auto part = into.first(std::min<std::uint64_t>(into.size(), piece_bytes_ - within));
        const Piece& piece = body_.pieces.at(index);
        if (index != current_) {
            verify();
            file_ = std::make_shared<File>(File::open(piece.path));
            decoder_.reset();
            current_ = index;
        }
        if (is_random()) {
            file_->read_at(piece.offset + piece.skip + within, part);
        } else {
            // Held here during the read, so that a decoder that has thrown is not used again.
            std::unique_ptr<Decoder> decoder = std::move(decoder_);
            if (!decoder || decoder->position() > piece.skip + within) {
                if (pipe_)
                    refuse("{} is a pipe, which can be read only once; save it to a file", file_->name());
                decoder.reset();
                decoder = make_decoder({file_, piece.offset}, body_.encoding, type_);
            }
            decoder->skip_to(piece.skip + within);
            decoder->read(part);
            decoder_ = std::move(decoder);
        }
        offset += part.size();
        into = into.subspan(part.size());
    }
}

void BodyReader::verify() {
    const bool has_checksum = body_.encoding == Encoding::deflate || body_.encoding == Encoding::bzip2;
    const std::unique_ptr<Decoder> decoder = std::move(decoder_);
    // A pipe is drained too, or its writer would fail.
    if (!decoder || !(has_checksum || pipe_ || body_.surplus > Surplus::warn)) return;
    const std::uint64_t needed = body_.pieces[current_].skip + piece_bytes_;
    const std::uint64_t size = decoder->drain();
    if (size < needed || (size > needed && body_.surplus == Surplus::refuse)) {
        refuse_size(file_->name(), size, needed);
    }
    // A stream that holds voxels alone has no reason for any padding.
    const std::uint64_t too_many = body_.pieces[current_].skip == 0 ? 1 : slice_bytes_;
    if (body_.surplus == Surplus::suspect && size - needed >= too_many)
        refuse_surplus(file_->name(), "decodes to", size, needed);
}

}  // namespace volfilter::io::flat
