#include <optional>
#include <vector>

#include "pool/pool.h"
#include "protocol/codec.h"

namespace winnow::pool {
namespace {

class LocalPool final : public Pool {
 public:
  LocalPool(os::Loop& loop, Listener listener) : listener_(std::move(listener)) {
    auto [ours, theirs] = os::make_socket_pair();
    const std::vector<std::string> argv{"winnow", "agent"};
    // In a session of its own, so that Ctrl-C reaches only the driver and no trial can read the
    // terminal. The path stays right even if the binary is replaced meanwhile.
    agent_.emplace(loop,
                   os::Program{.argv = argv,
                               .path = "/proc/self/exe",
                               .in = theirs.get(),
                               .out = theirs.get(),
                               .new_session = true},
                   [this] { exited_ = true; });
    stream_.emplace(loop, std::move(ours), os::Fd(),
                    os::Stream::Callbacks{.on_data = [this](auto bytes) { on_data(bytes); },
                                          .on_end = [this] { lose("its agent ended"); },
                                          .on_drained = {}});
    protocol::encode(protocol::Hello{}, outbox_);
  }

  void send(NodeId /*node*/, const protocol::ToAgent& message) override {
    protocol::encode(message, outbox_);
  }

  void flush() override {
    if (stream_) stream_->write(outbox_);
    outbox_.clear();
  }

  void release() override { stream_.reset(); }

  [[nodiscard]] bool is_empty() const override { return exited_; }

 private:
  void on_data(std::string_view bytes) {
    decoder_.feed(bytes);
    try {
      while (stream_) {
        auto message = decoder_.next();
        if (!message) break;
        if (const auto* refusal = std::get_if<protocol::Refusal>(&*message)) {
          lose(refusal->reason);
        } else {
          listener_.on_message(kLocalNode, std::move(*message));
        }
      }
    } catch (const protocol::BadFrame& error) {
      lose(error.what());
    }
  }

  void lose(const std::string& why) {
    release();
    listener_.on_lost(kLocalNode, why);
  }

  Listener listener_;
  std::optional<os::Child> agent_;
  std::optional<os::Stream> stream_;
  protocol::Decoder<protocol::ToDriver> decoder_;
  std::string outbox_;
  bool exited_ = false;
};

}  // namespace

std::unique_ptr<Pool> make_local_pool(os::Loop& loop, Listener listener) {
  return std::make_unique<LocalPool>(loop, std::move(listener));
}

}  // namespace winnow::pool
