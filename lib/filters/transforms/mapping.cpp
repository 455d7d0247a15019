#include "filters/transforms/mapping.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "core/affine.hpp"

namespace volfilter {
namespace {

constexpr std::string_view inverse_prefix = "inverse:";

Transform::Matrix holding(detail::Mapping mapping) {
    return Transform::Matrix(std::make_shared<const detail::Mapping>(std::move(mapping)));
}

Transform::Matrix field_in_file(const std::string& word, const Catalogue& from) {
    Operand vectors;
    ValueText<Operand>::read(vectors, word, from);
    return holding({.field = vectors, .convention = Transform::Convention::itk, .path = word, .word = word});
}

Transform::Matrix transform_in_file(const std::string& word, const Catalogue& from) {
    const std::string path = from.locate(word);
    if (from.open && !transforms::is_transform_file(path)) return field_in_file(word, from);
    try {
        return Transform::Matrix::read(path);
    } catch (const FileError& error) {
        // ITK's volumes in HDF5 have the endings of its transforms.
        if (!from.open || !std::string_view(error.what()).ends_with("/TransformGroup")) throw;
        const std::exception_ptr failure = std::current_exception();
        try {
            if (from.open(word)->info().channels > 1) return field_in_file(word, from);
        } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): it was asked for as a transform
        }
        std::rethrow_exception(failure);
    }
}

}  // namespace

Transform::Matrix transforms::matrix_of(Found found) {
    const Affine linear = found.linear;
    return holding({.linear = linear, .found = std::move(found), .convention = Transform::Convention::ras});
}

Transform::Matrix::Matrix(const Affine& affine) : Matrix(holding({.linear = affine})) {}

Transform::Matrix Transform::Matrix::field(Operand vectors) {
    return holding({.field = std::move(vectors), .convention = Convention::itk});
}

Transform::Matrix Transform::Matrix::named(const std::string& name) {
    if (name.empty()) throw ArgumentError("@ needs a name after it");
    return holding({.name = name, .word = "@" + name});
}

Transform::Matrix Transform::Matrix::inverted() const {
    detail::Mapping other = *mapping_;
    if (!other.word.empty()) {
        other.word = other.word.starts_with(inverse_prefix) ? other.word.substr(inverse_prefix.size())
                                                            : std::string(inverse_prefix) + other.word;
    }
    if (!other.name.empty()) {
        other.is_inverse_of_name = !other.is_inverse_of_name;
        return holding(std::move(other));
    }
    if (!is_linear() && (!other.found || other.found->backwards.vectors.empty())) {
        throw ArgumentError(
            fmt::format("{} is not linear, so it cannot be inverted; use the inverse transform that the "
                        "registration wrote",
                        mapping_->called()));
    }
    const std::optional<Affine> back = volfilter::inverse(other.linear);
    if (!back)
        throw VolumeError(
            fmt::format("transform: {} is not finite, or flattens the volume", mapping_->called()));
    other.linear = *back;
    if (auto& found = other.found) found = {found->to, found->from, *back, found->backwards, found->forwards};
    return holding(std::move(other));
}

bool Transform::Matrix::is_linear() const {
    const detail::Mapping& own = *mapping_;
    return own.links.empty() && !own.field && own.name.empty() &&
           (!own.found || own.found->forwards.vectors.empty());
}

const Affine& Transform::Matrix::affine() const {
    if (is_linear()) return mapping_->linear;
    throw ArgumentError(fmt::format("{} is not linear, so no matrix stands for it",
                                    mapping_->word.empty() ? "the transform" : mapping_->word));
}

const std::optional<Transform::Convention>& Transform::Matrix::convention() const {
    return mapping_->convention;
}

const std::string& Transform::Matrix::path() const {
    return mapping_->path;
}

// A matrix that comes from no file is written as the twelve numbers of its rows, with commas between them.
void ValueText<Transform::Matrix>::read(Value& value, std::string_view text, const Catalogue& from) {
    const std::string word(text);
    std::error_code ignored;
    const auto is_no_file = [&] { return !std::filesystem::exists(from.locate(word), ignored); };
    bool inverts = false;
    if (text.starts_with(inverse_prefix) && is_no_file()) {
        inverts = true;
        text.remove_prefix(inverse_prefix.size());
    } else if (text.starts_with('[') && (text.ends_with(",0]") || text.ends_with(",1]")) && is_no_file()) {
        inverts = text.ends_with("1]");  // as ANTs has it
        text = text.substr(1, text.size() - 4);
    }
    if (const std::optional<Affine> affine = parse_affine(text)) {
        value = *affine;
    } else if (text == "identity" && is_no_file()) {
        value = holding(
            {.linear = Geometry{}.affine, .convention = Transform::Convention::ras, .word = "identity"});
    } else if (text.starts_with('@') && is_no_file()) {
        value = Value::named(std::string(text.substr(1)));
    } else {
        value = transform_in_file(std::string(text), from);
    }
    if (inverts) value = value.inverted();
}

std::vector<std::string> ValueText<Transform::Matrix>::write(const Value& value) {
    const detail::Mapping& mapping = value.mapping();
    if (!mapping.word.empty()) return {mapping.word};
    if (mapping.field) return ValueText<Operand>::write(*mapping.field);
    if (mapping.found) throw ArgumentError("a transform in memory cannot be written as a word");
    return {affine_text(mapping.linear)};
}

void ValueText<std::vector<Transform::Matrix>>::read(Value& value, std::string_view text,
                                                     const Catalogue& from) {
    Transform::Matrix next;
    ValueText<Transform::Matrix>::read(next, text, from);
    value.push_back(std::move(next));
}

std::vector<std::string> ValueText<std::vector<Transform::Matrix>>::write(const Value& value) {
    std::vector<std::string> words;
    words.reserve(value.size());
    for (const Transform::Matrix& one : value)
        words.push_back(ValueText<Transform::Matrix>::write(one).at(0));
    return words;
}

void ResultKind<Transform::Matrix>::describe(const Transform::Matrix& value, Report& report) {
    if (value.is_linear()) ResultKind<Affine>::describe(value.affine(), report);
}

}  // namespace volfilter
