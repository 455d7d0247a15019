// The functions of the libraries that a wheel leaves out, as far as they are ever called. See
// scripts/repair_wheel.py.

extern "C" {

// netCDF, which reads MINC 1, starts and ends these before it knows that a file is local.
int curl_global_init(long /*flags*/) {
    return 0;
}
void curl_global_cleanup() {}
void xmlCleanupParser() {}

// libtiff comes here for a page in JBIG, and is given an error.
void jbg_dec_init(void* /*state*/) {}
void jbg_dec_free(void* /*state*/) {}
int jbg_newlen(void* /*bytes*/, unsigned long /*count*/) {
    return 0;
}
int jbg_dec_in(void* /*state*/, void* /*bytes*/, unsigned long /*count*/, void* /*taken*/) {
    return -1;
}
const char* jbg_strerror(int /*code*/) {
    return "the wheel has no JBIG, so save the file with LZW or deflate";
}
}
