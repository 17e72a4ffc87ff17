// The compiled part of toml++, made once here from its headers so that it can be linked statically.
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
