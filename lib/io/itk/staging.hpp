#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "platform/workshop.hpp"

namespace volfilter::io::with_itk {

/// A private folder for files that ITK must have under a name. It is made when it is first needed.
class Staging {
public:
    /// `path` is the file that it serves, and `scratch` the user's choice of a folder.
    Staging(const std::string& path, std::string scratch);

    /// A path that is free.
    std::string place(std::string_view name);
    /// These give the path of what they make.
    std::string write(std::string_view name, std::string_view content);
    std::string link(std::string_view name, const std::string& target);

private:
    std::string subject_;
    std::string scratch_;
    std::optional<Workshop> workshop_;
};

}  // namespace volfilter::io::with_itk
