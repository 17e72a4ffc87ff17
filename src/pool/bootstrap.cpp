#include "pool/bootstrap.h"

#include <fmt/core.h>
#include <sha2.h>

#include <array>

#include "base/number.h"
#include "base/text.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::pool {
namespace {

constexpr auto kMarkerWords = std::to_array<std::string_view>(
    {"here", "setup", "send", "sync", "lacking", "starting", "failed"});

// The script is one compound command, so that the shell has read all of it before it runs any.
//
// The setup may use `set -e` or `exit`, hence the trap. sshd sends no signal when its client goes,
// so meanwhile a loop keeps writing to find that out. A whole binary is never replaced: on NFS that
// would crash the other nodes that run it.
constexpr const char* kScript = R"sh(
{{
exec 3>&1
winnow_say() {{ printf '\n{mark}%s\n' "$*" >&3; }}
winnow_fail() {{ winnow_say failed "$*"; exit 1; }}
winnow_is_whole() {{ [ -x "$1" ] && [ "$(sha256sum <"$1")" = '{sha256}  -' ]; }}
winnow_fetch() {{
  [ "$(uname -sm)" = '{platform}' ] ||
    winnow_fail "it is $(uname -sm), but this winnow is built for {platform}"
  for winnow_tool in head mktemp sha256sum; do
    command -v $winnow_tool >/dev/null || winnow_fail "it has no $winnow_tool on its PATH"
  done
  winnow_user=winnow-$(id -u)
  for winnow_cache in "${{XDG_CACHE_HOME:-$HOME/.cache}}/winnow" "${{TMPDIR:-/tmp}}/$winnow_user" \
    "/var/tmp/$winnow_user" "/dev/shm/$winnow_user"; do
    winnow_folder=$winnow_cache/{folder}
    (umask 077 && mkdir -p "$winnow_folder") 2>/dev/null &&
      [ -O "$winnow_cache" ] && [ -O "$winnow_folder" ] || continue
    winnow_is_whole "$winnow_folder/winnow" && return
    winnow_draft=$(mktemp "$winnow_folder/draft.XXXXXX" 2>/dev/null) || continue
    (echo '#!/bin/sh' >"$winnow_draft" && chmod 700 "$winnow_draft" && "$winnow_draft") \
      2>/dev/null || {{ rm -f "$winnow_draft"; continue; }}
    winnow_say send
    head -c {size} >"$winnow_draft"
    winnow_is_whole "$winnow_draft" && {{ ln "$winnow_draft" "$winnow_folder/winnow" 2>/dev/null ||
      winnow_is_whole "$winnow_folder/winnow" || mv -f "$winnow_draft" "$winnow_folder/winnow"; }}
    winnow_code=$?
    rm -f "$winnow_draft"
    [ $winnow_code = 0 ] || winnow_fail "winnow did not arrive whole in $winnow_cache"
    return
  done
  winnow_fail "it has no folder in which to keep and run winnow; mount one at /tmp, or set TMPDIR"
}}
winnow_say setup
if {sync}; then
  winnow_fetch
  winnow_say sync
  WINNOW_SYNCED=$("$winnow_folder/winnow" receive) && cd "$WINNOW_SYNCED" ||
    winnow_fail "the working folder could not be copied: $WINNOW_SYNCED"
  export WINNOW_SYNCED
fi
winnow_setup={setup}
if [ -n "$winnow_setup" ]; then
  winnow_watch=$({{ trap '' PIPE; while sleep 1 2>&-; do echo >&2 || kill 0; done; }} \
    >/dev/null 3>&- & echo $!)
  trap 'winnow_say failed "its setup exited with code $?"; kill -9 $winnow_watch' EXIT
  eval "$winnow_setup" </dev/null >&2
  winnow_code=$?
  [ $winnow_code = 0 ] || exit $winnow_code
  set +eu
  trap - EXIT
  kill -9 "$winnow_watch"
fi
{sync} || winnow_fetch
winnow_say starting
exec "$winnow_folder/winnow" agent {lease} 3>&-
}}
)sh";

}  // namespace

Binary Binary::of_this_process(std::string version) {
  auto bytes = os::read_file("/proc/self/exe");
  if (!bytes) os::throw_errno("cannot read winnow's own binary");
  std::array<char, SHA256_DIGEST_STRING_LENGTH> sha256{};
  ::SHA256Data(reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size(), sha256.data());
  return {std::move(version), std::move(*bytes), sha256.data()};
}

std::string start_shell(bool login) {
  return fmt::format("command -v bash >/dev/null && exec bash {0}; exec sh {0}",
                     login ? "-l -s" : "-s");
}

std::string bootstrap_script(const Binary& binary, const EngineSettings& settings) {
  constexpr std::size_t kDigitsInName = 12;
  return fmt::format(
      kScript, fmt::arg("mark", kMarkerPrefix), fmt::arg("sha256", binary.sha256),
      fmt::arg("setup", shell_quote(settings.setup)), fmt::arg("platform", os::platform()),
      fmt::arg("folder", binary.version + "-" + binary.sha256.substr(0, kDigitsInName)),
      fmt::arg("size", binary.bytes.size()), fmt::arg("sync", settings.sync),
      fmt::arg("lease", format_float(settings.node_timeout)));
}

std::optional<BootstrapMarker> MarkerReader::read(std::string_view& bytes) {
  constexpr std::size_t kLongestLine = 4096;
  while (!bytes.empty()) {
    const std::size_t end = std::min(bytes.find('\n'), bytes.size());
    line_ += bytes.substr(0, std::min(end, kLongestLine - line_.size()));
    const bool whole = end < bytes.size();
    bytes.remove_prefix(whole ? end + 1 : end);
    if (!whole) break;
    const std::string line = std::exchange(line_, "");
    if (!line.starts_with(kMarkerPrefix)) continue;
    const std::string_view rest = std::string_view(line).substr(kMarkerPrefix.size());
    for (std::size_t kind = 0; kind < kMarkerWords.size(); ++kind) {
      if (!rest.starts_with(kMarkerWords[kind])) continue;
      return BootstrapMarker{static_cast<BootstrapMarker::Kind>(kind),
                             std::string(trim(rest.substr(kMarkerWords[kind].size())))};
    }
  }
  return std::nullopt;
}

}  // namespace winnow::pool
