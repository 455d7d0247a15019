#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "volfilter/border.hpp"
#include "volfilter/length.hpp"
#include "volfilter/results.hpp"
#include "volfilter/source.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

struct StepInfo;

/// What a filter's `lower` works with. Only those who write filters need extend/graph.hpp.
class Graph;
struct NodeData;
using Node = std::shared_ptr<const NodeData>;

/// The steps that words may name, and the way to the files that they name.
struct Catalogue {
    std::vector<const StepInfo*> steps;
    std::function<std::shared_ptr<Source>(const std::string& path)> open{};
    /// Whether steps deflate the files that they write, where a name does not say whether to.
    bool compress = false;
    /// The path of a file that a step reads and that is no volume, such as a kernel's source.
    std::function<std::string(const std::string& word)> locate = [](const std::string& word) { return word; };
    /// Whether the files that steps write hold voxels, geometry and content alone.
    bool strip_metadata = false;
    /// The series whose study the DICOM files that steps write join.
    std::string dicom_reference{};
    /// As in `WriteOptions`, for the stores that steps write.
    bool pyramid = false;
    std::optional<int> zarr_version{};

    /// Throws, with the nearest name, if there is no such step.
    const StepInfo& find(std::string_view name) const;
};

/// How a parameter's type is called, read and written. Specialise it to declare parameters of a new type.
template <class T>
struct ValueText;

/// Declares the specialisation for a type whose functions are defined in a source file.
#define VOLFILTER_VALUE_TEXT(Type, Name)                                              \
    template <>                                                                       \
    struct ValueText<Type> {                                                          \
        using Value = Type;                                                           \
        static constexpr const char* name = Name;                                     \
        static void read(Value& value, std::string_view text, const Catalogue& from); \
        static std::vector<std::string> write(const Value& value);                    \
    }

namespace detail {
/// The place of `text` among `choices`, which are written as "a|b|c"; and back.
std::size_t read_choice(std::string_view text, std::string_view choices);
std::string write_choice(std::size_t place, std::string_view choices);
}  // namespace detail

/// Defines the specialisation for an enum, from the words for its values in order: "a|b|c".
#define VOLFILTER_CHOICE_TEXT(Enum, Choices)                                               \
    template <>                                                                            \
    struct ValueText<Enum> {                                                               \
        using Value = Enum;                                                                \
        static constexpr const char* name = Choices;                                       \
        static void read(Value& value, std::string_view text, const Catalogue& /*from*/) { \
            value = static_cast<Value>(detail::read_choice(text, name));                   \
        }                                                                                  \
        static std::vector<std::string> write(Value value) {                               \
            return {detail::write_choice(static_cast<std::size_t>(value), name)};          \
        }                                                                                  \
    }

VOLFILTER_CHOICE_TEXT(Unit, "vox|mm|um|nm");

VOLFILTER_VALUE_TEXT(bool, "flag");
VOLFILTER_VALUE_TEXT(int, "integer");
VOLFILTER_VALUE_TEXT(double, "number");
VOLFILTER_VALUE_TEXT(std::string, "text");
VOLFILTER_VALUE_TEXT(Length, "length");
VOLFILTER_VALUE_TEXT(Content, "intensity|mask|labels|vectors|colour");
VOLFILTER_CHOICE_TEXT(Border, "nearest|reflect|mirror|wrap|constant");
VOLFILTER_CHOICE_TEXT(Shape, "box|ball");
VOLFILTER_CHOICE_TEXT(PixelType, "uint8|int8|uint16|int16|uint32|int32|float32|uint64|int64|float64");

template <class T>
struct ValueText<std::optional<T>> {
    static constexpr const char* name = ValueText<T>::name;
    static void read(std::optional<T>& value, std::string_view text, const Catalogue& from) {
        ValueText<T>::read(value.emplace(), text, from);
    }
    static std::vector<std::string> write(const std::optional<T>& value) {
        return value ? ValueText<T>::write(*value) : std::vector<std::string>{};
    }
};

/// One field of a filter, described so that the command line, help and bindings can be derived.
struct Parameter {
    enum class Role { argument, optional_argument, option };

    std::string name;
    Role role = Role::option;
    std::string type;
    std::string help;
    /// The words that a filter starts with: none, one, or one for each time that an option is repeated.
    std::vector<std::string> default_words;
    /// Bounds a number, inclusively.
    std::optional<std::pair<double, double>> range;
    /// The words that one value of an option takes. `set` and `get` have them in one text, with spaces
    /// between.
    std::size_t word_count = 1;

    std::function<void(void* filter, std::string_view text, const Catalogue&)> set;
    std::function<std::vector<std::string>(const void* filter)> get;

    bool is_flag() const { return type == ValueText<bool>::name; }
    Parameter& within(double least, double most) {
        range = {least, most};
        return *this;
    }
};

/// What a step does to the meaning of its input. From this the library refuses what would spoil labels, and
/// keeps, updates or drops each part of the `Meaning`. A step that states nothing keeps only the names of
/// channels.
struct Effect {
    enum class Values {
        unstated,
        /// It passes a volume on as it is.
        untouched,
        /// Each value is one of the input's, or a fill. The content, the unit and the names of labels stay.
        picked,
        /// Values are blended. The unit stays, and so do vectors and colour. Labels are refused.
        averaged,
        /// Picked or averaged, as its parameters say. Where it averages, it refuses labels itself.
        sampled,
        /// Another quantity, from sums of neighbours. The unit goes, and labels are refused.
        derived,
        /// Another quantity, from any content. The unit and the names of labels go.
        computed,
    };
    enum class Anatomy {
        unstated,
        /// All stays where it is in the world, and so do the gradient table and the frame of reference.
        stays,
        /// The contents move. Gradients and vectors turn with them, and the frame of reference is left.
        moves,
    };

    Values values = Values::unstated;
    Anatomy anatomy = Anatomy::unstated;
};

/// How a step takes `float64` and 64-bit integers, on which its kernels cannot work.
enum class WideInput {
    /// As `float32`, `int32` or `uint32`. The run fails if a value is beyond that type's range.
    narrowed,
    /// As a mask of the voxels that are not zero.
    zero_or_not,
    /// As codes in those types, which sort as the values do. Zero, signs, infinities and NaN stay.
    compared,
    /// Likewise, and so is its parameter `fill`. A result in the type of the codes is turned back into
    /// values.
    picked,
    /// As they are. It leaves them to frameworks that know them, such as `voxelwise`.
    exact,
};

/// Which time points and channels a step has to see at once. Where a cluster cannot cut the step in space,
/// one task takes that much.
enum class FrameScope {
    together,
    each_channel,  ///< with all of its time points
    apart,
};

/// All that there is to know about one kind of step.
struct StepInfo {
    /// Something that a step gives beside its volume.
    struct Result {
        std::string name;
        std::string kind;
        std::string help;
    };

    std::string name;
    std::string family;
    std::string summary;
    /// What exactly it computes, the type that it gives and how far it reaches.
    std::string definition;
    /// Its words in a typical use.
    std::string example;
    /// Where its method depends on its first parameter: a word for that parameter at which it takes each. A
    /// process that stays has the programs of all of them compiled, so that a slider never waits.
    std::vector<std::string> method_sizes;
    std::vector<Parameter> parameters;
    std::vector<Result> results;
    Effect effect;
    WideInput wide = WideInput::narrowed;
    FrameScope frames = FrameScope::together;
    /// Whether its product is a report, and its volume passes on unchanged.
    bool measures = false;

    /// Sets a parameter of a filter from its word. An error then names the step and the parameter.
    void set(void* filter, const Parameter& parameter, std::string_view word, const Catalogue& from) const;

    std::function<std::shared_ptr<void>()> make;
    std::function<std::shared_ptr<void>(const void* filter)> copy;
    std::function<Node(const void* filter, Graph& graph, const Node& input)> lower;
};

/// What a filter's `declare` fills in. A filter is a struct of parameters, whose initialisers are the
/// defaults, with two functions:
///
///     static void declare(Declaration<MyFilter>& step);
///     Node lower(Graph& graph, const Node& input) const;
template <class Filter>
struct Declaration : StepInfo {
    /// A word after the step's name. It may be left out if its type is a std::optional.
    template <class T>
    Parameter& argument(std::string name, T Filter::*field, std::string help) {
        return add(std::move(name), Parameter::Role::argument, field, std::move(help));
    }
    template <class T>
    Parameter& argument(std::string name, std::optional<T> Filter::*field, std::string help) {
        return add(std::move(name), Parameter::Role::optional_argument, field, std::move(help));
    }
    /// `--name VALUE`, or `--name` alone for a bool.
    template <class T>
    Parameter& option(std::string name, T Filter::*field, std::string help) {
        return add(std::move(name), Parameter::Role::option, field, std::move(help));
    }
    /// What `lower` may hand to `Graph::give` under that name. T has a `ResultKind`.
    template <class T>
    void result(std::string name, std::string help) {
        results.push_back({std::move(name), ResultKind<T>::name, std::move(help)});
    }

private:
    template <class T>
    Parameter& add(std::string name, Parameter::Role role, T Filter::*field, std::string help) {
        Parameter& parameter = parameters.emplace_back();
        parameter.name = std::move(name);
        parameter.role = role;
        parameter.type = ValueText<T>::name;
        parameter.help = std::move(help);
        parameter.set = [field](void* filter, std::string_view text, const Catalogue& from) {
            ValueText<T>::read(static_cast<Filter*>(filter)->*field, text, from);
        };
        parameter.get = [field](const void* filter) {
            return ValueText<T>::write(static_cast<const Filter*>(filter)->*field);
        };
        const Filter defaults{};
        if (role != Parameter::Role::argument) parameter.default_words = parameter.get(&defaults);
        return parameter;
    }
};

template <class T, class = void>
inline constexpr bool is_filter = false;
template <class T>
inline constexpr bool is_filter<T, std::void_t<decltype(&T::declare), decltype(&T::lower)>> = true;

template <class Filter>
const StepInfo& step_info() {
    static const StepInfo& info = *[] {
        auto* declaration = new Declaration<Filter>();  // never destroyed: a run may outlast main()
        Filter::declare(*declaration);
        declaration->make = [] { return std::make_shared<Filter>(); };
        declaration->copy = [](const void* filter) {
            return std::make_shared<Filter>(*static_cast<const Filter*>(filter));
        };
        declaration->lower = [](const void* filter, Graph& graph, const Node& input) {
            return static_cast<const Filter*>(filter)->lower(graph, input);
        };
        return declaration;
    }();
    return info;
}

/// A filter of any type, with its parameters set.
class Step {
public:
    template <class Filter, class = std::enable_if_t<is_filter<Filter>>>
    explicit Step(Filter filter) : Step(step_info<Filter>(), std::make_shared<Filter>(std::move(filter))) {}
    /// `filter` comes from `info.make`. Throws if a number is out of its range.
    Step(const StepInfo& info, std::shared_ptr<const void> filter);

    const StepInfo& info() const { return *info_; }
    /// A copy of its filter, for a step with other parameters.
    std::shared_ptr<void> copy() const { return info_->copy(filter_.get()); }
    /// As on the command line.
    std::vector<std::string> words() const;
    /// Lowers the filter, and applies its `Effect`.
    Node lower(Graph& graph, const Node& input) const;

private:
    const StepInfo* info_;
    std::shared_ptr<const void> filter_;
};

}  // namespace volfilter
#pragma GCC visibility pop
