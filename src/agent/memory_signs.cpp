#include "agent/memory_signs.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "os/files.h"
#include "os/kernel_text.h"

namespace winnow::agent {
namespace {

using protocol::Memory;

constexpr std::size_t kLongestMessage = 32;

bool has_any(std::string_view text, std::initializer_list<std::string_view> messages) {
  return std::ranges::any_of(messages, [&](std::string_view message) {
    return ::memmem(text.data(), text.size(), message.data(), message.size()) != nullptr;
  });
}

// These are from PyTorch, CuPy, JAX, TensorFlow, XGBoost, and CUDA's and ROCm's own libraries.
bool has_gpu_error(std::string_view text) {
  return has_any(
      text, {"CUDA out of memory", "HIP out of memory", "CUDA error: out of memory",
             "HIP error: out of memory", "cuda.memory.OutOfMemoryError", "EXHAUSTED: Out of memory",
             "CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory", "STATUS_ALLOC_FAILED",
             "OOM when allocating", "cudaErrorMemoryAllocation"});
}

bool has_failed(const protocol::Ended& ended) {
  return ended.ending == protocol::Ending::kByItself && ended.exit_code != 0;
}

bool was_killed(const protocol::Ended& ended) {
  return ended.signal == SIGKILL || ended.exit_code == kExitSignal + SIGKILL;
}

}  // namespace

void GpuErrorWatch::feed(std::string_view bytes) {
  if (has_seen_one_) return;
  last_ += bytes.substr(0, kLongestMessage);
  has_seen_one_ = has_gpu_error(last_) || has_gpu_error(bytes);
  if (bytes.size() > kLongestMessage) last_ = bytes.substr(bytes.size() - kLongestMessage);
  last_.erase(0, last_.size() - std::min(last_.size(), kLongestMessage));
}

void add_memory_signs(protocol::Ended& ended, std::string_view tail, const GpuErrorWatch* watch) {
  // With too little memory left, these libraries often fail without saying why.
  const bool has_vague_error =
      has_failed(ended) &&
      has_any(tail, {"CUBLAS_STATUS_NOT_INITIALIZED", "CUDNN_STATUS_INTERNAL_ERROR",
                     "CUDNN_STATUS_NOT_INITIALIZED", "unable to find an engine",
                     "Unable to find a valid cuDNN", "RESOURCE_EXHAUSTED"});
  if (watch != nullptr && (watch->has_seen_one() || has_vague_error))
    ended.may_have_lacked = Memory::kGpu;
  if (watch != nullptr && has_gpu_error(tail)) {
    ended.ran_out_of = Memory::kGpu;
  } else if (has_failed(ended) &&
             has_any(ended.tail, {"\nMemoryError", "ArrayMemoryError", "std::bad_alloc",
                                  "Cannot allocate memory", "can't allocate memory"})) {
    ended.ran_out_of = Memory::kHost;
  } else if (has_failed(ended) && was_killed(ended)) {
    ended.may_have_lacked = Memory::kHost;  // Daemons such as earlyoom kill without a trace.
  }
}

std::int64_t count_oom_kills() {
  return os::find_field(os::read_file("/proc/vmstat").value_or(""), "oom_kill").value_or(0);
}

// The victim may have been one of its children, such as a DataLoader's worker, or a stranger.
void on_oom_kill(protocol::Ended& ended) {
  if (!has_failed(ended) || ended.ran_out_of != Memory::kNone) return;
  const bool was_victim = was_killed(ended) || has_any(ended.tail, {"Killed", "SIGKILL"});
  (was_victim ? ended.ran_out_of : ended.may_have_lacked) = Memory::kHost;
}

}  // namespace winnow::agent
