# Builds for aarch64 on another Debian machine. WINNOW_SYSROOT holds the arm64 builds of the
# libraries that are linked. Their headers, and the libraries that are only headers, are the host's.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64-static)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WINNOW_SYSROOT)
set(CMAKE_PREFIX_PATH ${WINNOW_SYSROOT}/usr)
set(CMAKE_CXX_FLAGS_INIT "-idirafter ${WINNOW_SYSROOT}/usr/include/aarch64-linux-gnu")
