// Compiles toml++ once from its headers, so that it can be linked statically.
//
// Some of its assertions fail on bad input, such as `a = [}`, which it then refuses properly. They
// are turned off through TOML_ASSERT, a documented setting that the library honours only without
// NDEBUG. With NDEBUG it would tell the compiler to assume them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_IMPLEMENTATION

#include <toml++/toml.h>
