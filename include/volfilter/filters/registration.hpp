#pragma once

#include <optional>
#include <string>

#include "volfilter/filters/geometry.hpp"
#include "volfilter/run_options.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// What a registration may do to a volume. Each model includes those before it.
enum class Model { translation, rigid, affine, deformable };

/// How a registration judges that two volumes agree.
enum class Similarity {
    automatic,
    ncc,  ///< correlation within small windows
    mi,   ///< mutual information, for any two contrasts
    ssd,  ///< squared differences, for scans with equal values
};

/// How well two volumes agree within small patches, whatever metric has brought them together.
struct Fit {
    /// The root of the mean square of the patches' correlations, from 0 to 1.
    double correlation = 0;
    /// The same, if each patch is compared with the wrong place.
    double chance = 0;
    /// The part of the patches that both volumes show.
    double overlap = 0;
};

/// What `Register::find` gives.
struct Registration {
    /// From a point of the fixed volume to the moving one, so it brings the moving volume onto the fixed
    /// grid.
    Transform::Matrix transform;
    /// The other way.
    Transform::Matrix inverse;
    Fit fit;
};

/// Aligns the input with a fixed volume, and samples it once on that volume's grid.
///
///     Registration found = Register{atlas, Model::deformable}.find(head);
///     Volume labels = Transform{found.inverse}(atlas_labels);
struct Register {
    Operand fixed{};
    Model model = Model::affine;
    Similarity metric = Similarity::automatic;
    std::optional<Operand> mask{};
    std::optional<Operand> moving_mask{};
    std::optional<Transform::Matrix> initial{};
    std::optional<Length> resolution{};
    std::optional<TransformFile> save_transform{};
    std::optional<TransformFile> save_inverse{};
    std::optional<std::string> name{};
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    Border border = Border::constant;
    /// What `initial` means, if it is a bare matrix.
    std::optional<Transform::Convention> convention{};

    /// The transform and its inverse, without the resampled volume.
    Registration find(const std::shared_ptr<Source>& moving, const RunOptions& options = {}) const;
    Registration find(const Volume& moving, const RunOptions& options = {}) const {
        return find(as_source(moving), options);
    }

    static void declare(Declaration<Register>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Model, "translation|rigid|affine|deformable");
VOLFILTER_CHOICE_TEXT(Similarity, "auto|ncc|mi|ssd");

}  // namespace volfilter
#pragma GCC visibility pop
