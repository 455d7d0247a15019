// The volfilter command of the Python package. It calls the command's code in the native module, without
// Python. So the package holds the library once, and a driver never binds to a library that the package
// carries.

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

/// The folder of this program, as a pattern that matches nothing else.
static int own_folder(char pattern[static 2 * PATH_MAX]) {
    char path[PATH_MAX];
    const char* started_as = (const char*)getauxval(AT_EXECFN);  // NOLINT(performance-no-int-to-ptr)
    if (realpath("/proc/self/exe", path) == NULL && realpath(started_as, path) == NULL) return 0;
    *strrchr(path, '/') = 0;
    for (const char* letter = path; *letter != 0; ++letter) {
        if (strchr("*?[\\", *letter) != NULL) *pattern++ = '\\';
        *pattern++ = *letter;
    }
    *pattern = 0;
    return 1;
}

/// Several Pythons may share a prefix. This program then came with the module that was installed last.
static const char* find_module(void) {
    static const char* const sites[] = {"..",
                                        "../lib*/python3*/*-packages"};  // pip's --target, and all others
    static glob_t found;
    char folder[2 * PATH_MAX];
    if (!own_folder(folder)) return NULL;
    for (size_t i = 0; i < sizeof sites / sizeof *sites && found.gl_pathc == 0; ++i) {
        char pattern[3 * PATH_MAX];
        snprintf(pattern, sizeof pattern, "%s/%s/volfilter/%s", folder, sites[i], VOLFILTER_MODULE);
        glob(pattern, 0, NULL, &found);
    }
    const char* latest = NULL;
    time_t latest_change = 0;
    for (size_t i = 0; i < found.gl_pathc; ++i) {
        struct stat file;
        if (stat(found.gl_pathv[i], &file) != 0 || file.st_ctime < latest_change) continue;
        latest = found.gl_pathv[i];
        latest_change = file.st_ctime;
    }
    return latest;
}

int main(int argc, char** argv) {
    const char* path = find_module();
    if (path == NULL) {
        fputs(
            "volfilter: this program needs the Python package that it was installed with; to have it in "
            "another "
            "folder, make a link and not a copy\n",
            stderr);
        return 1;
    }
    void* module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    void* entry = module != NULL ? dlsym(module, "volfilter_main") : NULL;
    if (entry == NULL) {
        fprintf(stderr, "volfilter: %s\n", dlerror());
        return 1;
    }
    int (*run)(int, char**) = NULL;
    memcpy(&run, &entry, sizeof run);
    return run(argc, argv);
}
