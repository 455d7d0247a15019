// Comes before Python's headers, and makes its symbols weak: python/command.c loads the module without Python.
#define PyAPI_FUNC(type) __attribute__((weak, visibility("default"))) type
#define PyAPI_DATA(type) extern __attribute__((weak, visibility("default"))) type
