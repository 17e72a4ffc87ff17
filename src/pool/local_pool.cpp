#include <optional>
#include <utility>
#include <vector>

#include "pool/pool.h"
#include "protocol/codec.h"

namespace winnow::pool {
namespace {

constexpr NodeId kNode{0};
constexpr int kMostFruitlessAgents = 10;

class LocalPool final : public Pool {
 public:
  LocalPool(os::Loop& loop, protocol::Survey survey, Listener& listener)
      : loop_(loop), survey_(survey), listener_(listener) {
    start_agent();
  }

  void send(NodeId /*node*/, const protocol::ToAgent& message) override {
    // From here on the driver counts the losses, for each trial.
    if (std::holds_alternative<protocol::Launch>(message)) fruitless_ = 0;
    protocol::encode(message, outbox_);
  }

  void flush() override {
    if (stream_) stream_->write(outbox_);
    outbox_.clear();
  }

  void pause_reading(bool paused) override {
    if (stream_) stream_->pause_reading(paused);
  }

  void release() override {
    released_ = true;
    stream_.reset();
  }

  [[nodiscard]] bool is_empty() const override { return !agent_; }

 private:
  void start_agent() {
    auto [ours, theirs] = os::make_socket_pair();
    const std::vector<std::string> argv{"winnow", "agent"};
    // In a session of its own, so that Ctrl-C reaches only the driver and no trial can read the
    // terminal. The path stays right even if the binary is replaced meanwhile.
    agent_.emplace(loop_,
                   os::Program{.argv = argv,
                               .path = "/proc/self/exe",
                               .in = theirs.get(),
                               .out = theirs.get(),
                               .new_session = true},
                   [this] {
                     agent_.reset();
                     replace_agent();
                   });
    stream_.emplace(loop_, std::move(ours), os::Fd(),
                    os::Stream::Callbacks{.on_data = [this](auto bytes) { on_data(bytes); },
                                          .on_end = [this] { lose("its agent ended"); },
                                          .on_drained = {}});
    decoder_ = {};
    outbox_.clear();
    send(kNode, protocol::Hello{});
    send(kNode, survey_);
    flush();
  }

  // Once the last one has both exited and been heard to its end.
  void replace_agent() {
    if (agent_ || stream_ || released_) return;
    try {
      start_agent();
    } catch (const SystemError& error) {
      listener_.on_exhausted(error.what());
    }
  }

  void on_data(std::string_view bytes) {
    decoder_.feed(bytes);
    try {
      while (stream_) {
        auto message = decoder_.next();
        if (!message) break;
        on_message(std::move(*message));
      }
    } catch (const protocol::BadFrame& error) {
      lose(error.what());
    }
  }

  void on_message(protocol::ToDriver message) {
    if (const auto* refusal = std::get_if<protocol::Refusal>(&message)) {
      lose(refusal->reason);
    } else if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) {
      joined_ = true;
      listener_.on_joined(kNode, welcome->hardware);
    } else {
      listener_.on_message(kNode, std::move(message));
    }
  }

  void lose(const std::string& why) {
    stream_.reset();
    if (std::exchange(joined_, false)) listener_.on_lost(kNode, why);
    if (++fruitless_ < kMostFruitlessAgents) {
      replace_agent();
    } else {
      release();
      listener_.on_exhausted("this machine cannot be used: " + why + ", again and again");
    }
  }

  os::Loop& loop_;
  protocol::Survey survey_;
  Listener& listener_;
  std::optional<os::Child> agent_;
  std::optional<os::Stream> stream_;
  protocol::Decoder<protocol::ToDriver> decoder_;
  std::string outbox_;
  bool joined_ = false;
  bool released_ = false;
  int fruitless_ = 0;  // agents in a row that never got an attempt
};

}  // namespace

std::unique_ptr<Pool> make_local_pool(os::Loop& loop, protocol::Survey survey, Listener& listener) {
  return std::make_unique<LocalPool>(loop, survey, listener);
}

}  // namespace winnow::pool
