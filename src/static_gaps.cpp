// What the archives of hwloc and SQLite refer to, and a static program cannot have. Each call
// fails, which those libraries allow for: udev only describes disks, and nothing loads a plug-in.
extern "C" {
void* udev_new() {
  return nullptr;
}
void* udev_unref(void* /*udev*/) {
  return nullptr;
}
void* udev_device_new_from_subsystem_sysname(void* /*udev*/, const char* /*subsystem*/,
                                             const char* /*name*/) {
  return nullptr;
}
const char* udev_device_get_property_value(void* /*device*/, const char* /*key*/) {
  return nullptr;
}
void* udev_device_unref(void* /*device*/) {
  return nullptr;
}
// The linker puts this in the place of dlopen.
void* refuse_to_load(const char* /*file*/, int /*mode*/) {
  return nullptr;
}
}
