#include "io/itk/staging.hpp"

#include "platform/pending_file.hpp"
#include "platform/system.hpp"

namespace volfilter::io::with_itk {

Staging::Staging(const std::string& path, std::string scratch)
    : subject_("a scratch copy of " + path + " (see --scratch)"), scratch_(std::move(scratch)) {}

std::string Staging::place(std::string_view name) {
    if (!workshop_) {
        const std::filesystem::path folder = absolute(system::scratch_folder(scratch_));
        Workshop::clear_dead(folder);
        workshop_.emplace(folder, subject_);
    }
    const auto holding = Workshop::working();
    std::error_code error;
    std::filesystem::create_directory(workshop_->work(), error);
    if (!error) std::filesystem::remove(workshop_->work() / name, error);
    if (error) fail_to("write", subject_, error.value());
    return workshop_->work() / name;
}

std::string Staging::write(std::string_view name, std::string_view content) {
    std::string path = place(name);
    PendingFile copy(path, {});
    copy.file().write(std::as_bytes(std::span(content)));
    copy.commit();
    return path;
}

std::string Staging::link(std::string_view name, const std::string& target) {
    std::string path = place(name);
    const auto holding = Workshop::working();
    std::error_code error;
    std::filesystem::create_symlink(std::filesystem::absolute(target), path, error);
    if (error) fail_to("write", subject_, error.value());
    return path;
}

}  // namespace volfilter::io::with_itk
