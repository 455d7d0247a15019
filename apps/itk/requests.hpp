#pragma once

#include <itkImageIOBase.h>

#include <memory>
#include <stdexcept>

#include "itk/protocol.hpp"

namespace volfilter::itk_module {

inline void require(bool condition, const std::string& fault) {
    if (!condition) throw std::runtime_error(fault);
}

/// Lets the process go on for as long as so many more bytes can honestly take. The system then ends it.
void allow_time_for(std::uint64_t bytes);

itk::ImageIOBase::Pointer make_io(Codec codec);
itk::IOComponentEnum component_of(PixelType type);
PixelType type_of(itk::IOComponentEnum component);
/// Empty if the file has no such entry, or one of another type.
std::string text_entry(const itk::ImageIOBase& io, const std::string& name);
/// What an entry of ours is called in a file. Empty if the format has no room for it.
std::string own_entry(Codec codec, const std::string& name);
itk::ImageIORegion region_of(const Image& image, const Slab& slab, unsigned dimensions);
itk::ImageIORegion whole_region(const itk::ImageIOBase& io);

/// Throws if an HDF5 file lacks `group`, or takes anything from other files and is not trusted to.
void check_hdf5(const std::string& path, const char* group, bool trust_paths);
/// Sets the range of the stored values of a MINC file, and of the real ones to the same.
void set_minc_range(const std::string& path, const std::array<double, 2>& range);
/// Checks the parameters that ITK takes on trust, and places the voxels by them.
void amend_bruker(const itk::ImageIOBase& io, Image& image);

class Reader {
public:
    Reader(Codec codec, const std::string& path, bool trust_paths);

    const Image& image() const { return image_; }
    std::string key() const { return text_entry(*io_, own_entry(codec_, "volfilter")); }
    /// Valid until the next call.
    std::span<const std::byte> read(const Slab& slab);

private:
    void read_header(const std::string& path, bool trust_paths);
    void describe();
    void part_minc_time();

    Codec codec_;
    itk::ImageIOBase::Pointer io_;
    Image image_;
    bool streams_ = false;
    bool time_runs_first_ = false;
    std::vector<std::byte> voxels_;
};

class Writer {
public:
    Writer(Codec codec, const std::string& path, const Image& image, const std::string& key);

    const Image& image() const { return image_; }
    void write(const Slab& slab, std::span<const std::byte> voxels);

private:
    void write_whole();

    Codec codec_;
    itk::ImageIOBase::Pointer io_;
    Image image_;
    std::vector<std::byte> whole_;
};

/// Answers with the transforms of an HDF5 file if `path` names one, and otherwise with `members`. Of those
/// the last is applied first, and so is the first part of the answer.
void load_transform(const std::string& path, std::vector<Member> members, Wire& wire);

/// A member, and its parameters as floats if it has none itself.
using SavedMember = std::pair<Member, std::vector<float>>;
/// Writes an HDF5 file of ITK's. Several members become a composite.
void save_transform(const std::string& path, const std::vector<SavedMember>& members);

}  // namespace volfilter::itk_module
