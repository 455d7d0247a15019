#include "man_page.hpp"

#include <fmt/format.h>

#include "command_line.hpp"
#include "steps.hpp"
#include "volfilter/version.hpp"

namespace volfilter::command {
namespace {

constexpr const char* man_opening = R"(.nh
.ad l
.SH NAME
volfilter \- filter 3D volumes of any size on an OpenCL device
.SH SYNOPSIS
.nf
\fBvolfilter\fR INPUT [STEP [ARGUMENTS]]... [\fB\-o\fR OUTPUT] [OPTIONS]
\fBvolfilter info\fR INPUT [\fB\-\-json\fR]
\fBvolfilter devices\fR [\fB\-\-check\fR] [\fB\-\-json\fR]
.br
\fBvolfilter prepare\fR [\fISTEP\fR...] [\fB\-\-types\fR \fILIST\fR]
\fBvolfilter list\fR [\fB\-\-json\fR]
\fBvolfilter help\fR STEP
.fi
.SH DESCRIPTION
Steps run left to right; with none, the file is converted. The output's name picks its format.
A step's arguments follow its name, and its options come next and bind to it alone.
Lengths carry a unit: 2mm, 500um, 1.5vox or, for x, y and z, 1x1x2.5mm.
An output appears whole or not at all.
.PP
\fBinfo\fR shows a file's size, type, spacing and orientation, \fBdevices\fR the devices and their limits,
\fBlist\fR every step, and \fBhelp\fR one of them.
.SH OPTIONS
These may stand anywhere on the line.
)";

constexpr const char* man_closing = R"(.SH ENVIRONMENT
.TP
.B VOLFILTER_DEVICE
The default for \fB\-\-device\fR
.TP
.B VOLFILTER_CACHE
The folder for compiled programs, or \fBoff\fR. By default it is \fIvolfilter\fR in the user's cache folder.
.TP
.B VOLFILTER_CACHE_SIZE
The most that this folder holds. By default it is 256MiB.
.TP
.B TMPDIR
The default for \fB\-\-scratch\fR
.SH EXIT STATUS
0 when done, 2 for a wrong command line, and 1 for any other failure.
)";

/// Text that roff shows as it is, wherever on a line it stands.
std::string roff(std::string_view text) {
    static const std::map<char, std::string_view> escapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                                          {'`', "\\(ga"}, {'^', "\\(ha"}, {'~', "\\(ti"},
                                                          {'|', "|\\:"},  {'\n', " "}};
    std::string result = "\\&";
    for (const char& c : text) result += escapes.contains(c) ? escapes.at(c) : std::string_view(&c, 1);
    return result;
}

void print_man_section(const StepInfo& step) {
    fmt::print(".TP\n\\fB{}\\fR\n{}\n.RS\n", roff(synopsis(step)),
               roff(step.summary + ". " + step.definition));
    for (const Parameter& parameter : step.parameters) {
        fmt::print(".TP\n\\fB{}\\fR ({})\n{}\n", roff(label(parameter)), roff(values(parameter)),
                   roff(parameter.help));
    }
    fmt::print(".PP\nExample: {}\n.RE\n", roff(step.example));
}

}  // namespace

void print_man_page(const Catalogue& catalogue) {
    fmt::print(".\\\" -*- coding: utf-8 -*-\n.TH VOLFILTER 1 \"\" \"volfilter {}\"\n{}", version(),
               man_opening);
    for (const GlobalOption& option : global_options()) {
        fmt::print(".TP\n\\fB{}\\fR {}\n{}\n", roff(fmt::to_string(fmt::join(option.names, ", "))),
                   roff(option.value), roff(option.help));
    }
    fmt::print(".SH STEPS\n");
    std::string_view family;
    for (const StepInfo* step : catalogue.steps) {
        if (std::exchange(family, step->family) != step->family) fmt::print(".SS {}\n", roff(family));
        print_man_section(*step);
    }
    fmt::print("{}", man_closing);
}

}  // namespace volfilter::command
