#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "filters/surface/parts.hpp"
#include "filters/surface/writing.hpp"
#include "platform/threads.hpp"

namespace volfilter::surface {
namespace {

/// A line for each three numbers, with the fewest digits that read back as them. `shown` gives what is
/// written for a number.
template <class T, class Shown>
void put_lines(const Writing& to, char keyword, const Column<T>& column, const Stretch& part, Shown shown) {
    constexpr std::size_t lines_in_a_task = 4096;
    constexpr std::size_t most_digits = 16;
    for_each_piece(column, part, [&](std::size_t, std::span<const T> piece) {
        std::vector<std::string> texts((piece.size() + lines_in_a_task - 1) / lines_in_a_task);
        parallel_for(std::ssize(texts), [&](std::int64_t task) {
            const std::size_t first = task * lines_in_a_task;
            const auto lines = piece.subspan(first, std::min(lines_in_a_task, piece.size() - first));
            std::string& text = texts[task];
            text.resize(lines.size() * (3 * most_digits + 5));
            char* next = text.data();
            for (const T& line : lines) {
                *next++ = keyword;
                for (const auto number : line) {
                    *next++ = ' ';
                    next = std::to_chars(next, next + most_digits, shown(number)).ptr;
                }
                *next++ = '\n';
            }
            text.resize(next - text.data());
        });
        for (const std::string& text : texts) to.put(text);
    });
}

}  // namespace

void write_obj(const Writing& to) {
    const Parts parts(to.mesh, to.allowance, to.messages);
    to.put("# volfilter mesh in millimetres. SPACE=RAS\n");
    std::set<std::string> taken;
    for (const Part& part : parts.all()) {
        if (part.label != 0) {
            // A space would begin another group, '#' a comment, and a backslash would join two lines.
            std::string name = to.name_of(part.label);
            std::ranges::replace_if(
                name, [](char c) { return c == ' ' || c == '#' || c == '\\'; }, '_');
            while (!taken.insert(name).second) name += fmt::format("_{}", part.label);
            to.put(fmt::format("# label {0}\no {1}\ng {1}\n", part.label, name));
        }
        put_lines(to, 'v', parts.vertices(), part.vertices, [](float coordinate) { return coordinate; });
        put_lines(to, 'f', parts.triangles(), part.triangles,
                  [&](std::uint32_t vertex) { return part.vertices.begin + vertex + 1; });
    }
}

}  // namespace volfilter::surface
