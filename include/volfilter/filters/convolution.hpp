#pragma once

#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Convolves with a volume of weights, as `scipy.ndimage.convolve` does. Gives float32.
struct Convolve {
    enum class Method {
        automatic,  ///< by the size of the kernel alone
        direct,
        fft,  ///< refuses NaN and infinities
    };

    Operand kernel{};
    Border border = Border::nearest;
    double fill = 0;
    Method method = Method::automatic;

    static void declare(Declaration<Convolve>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Convolve::Method, "auto|direct|fft");

}  // namespace volfilter
#pragma GCC visibility pop
