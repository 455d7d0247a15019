#pragma once

#include <string>
#include <string_view>

#include "volfilter/meaning.hpp"

/// The tables of labels that other programs keep in NIfTI extensions, as XML.
namespace volfilter::io::flat::nifti {

/// That of Caret and Connectome Workbench, which TotalSegmentator writes too. Returns whether it is one.
bool read_caret_table(std::string_view extension, Meaning& meaning);
std::string caret_table(const Meaning& meaning);

/// The attribute VALUE_LABEL_DTABLE of AFNI's extension. Returns whether there is one.
bool read_afni_table(std::string_view extension, Meaning& meaning);

}  // namespace volfilter::io::flat::nifti
