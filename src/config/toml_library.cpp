// The compiled part of toml++, made once here from its headers so that it can be linked statically.
//
// Some of its assertions are false of bad input, such as `a = [}`, which it then refuses properly.
// Under NDEBUG it would tell the compiler to assume them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
