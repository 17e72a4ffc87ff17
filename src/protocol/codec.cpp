#include "protocol/codec.h"

#include <bit>
#include <boost/endian/conversion.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>
#include <cstring>
#include <type_traits>

namespace winnow::protocol {
namespace {

using Length = std::uint32_t;

template <class T>
concept Byte = std::is_enum_v<T> || std::is_same_v<T, bool>;
template <class T>
concept Record = std::is_aggregate_v<T>;

class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  template <std::integral Integer>
    requires(!Byte<Integer>)
  void put(Integer number) {
    boost::endian::native_to_little_inplace(number);
    out_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void put(Byte auto value) { out_ += static_cast<char>(value); }
  void put(double real) { put(std::bit_cast<std::uint64_t>(real)); }
  void put(const std::string& text) {
    put(static_cast<Length>(text.size()));
    out_ += text;
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(static_cast<Length>(items.size()));
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe) put(*maybe);
  }
  template <class... Kinds>
  void put(const std::variant<Kinds...>& message) {
    put(static_cast<std::uint8_t>(message.index()));
    std::visit([this](const auto& content) { this->put(content); }, message);
  }
  void put(const Record auto& record) {
    boost::pfr::for_each_field(record, [this](const auto& field) { this->put(field); });
  }

 private:
  std::string& out_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

  template <std::integral Integer>
    requires(!Byte<Integer>)
  void get(Integer& number) {
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    boost::endian::little_to_native_inplace(number);
  }
  template <Byte T>
  void get(T& value) {
    value = static_cast<T>(read<std::uint8_t>());
  }
  void get(double& real) { real = std::bit_cast<double>(read<std::uint64_t>()); }
  void get(std::string& text) { text = take(read<Length>()); }
  template <class T>
  void get(std::vector<T>& items) {
    // The list grows item by item, so a false count runs out of bytes before it exhausts memory.
    for (auto count = read<Length>(); count > 0; --count) get(items.emplace_back());
  }
  template <class T>
  void get(std::optional<T>& maybe) {
    if (read<bool>()) maybe = read<T>();
  }
  template <class... Kinds>
  void get(std::variant<Kinds...>& message) {
    const auto kind = read<std::uint8_t>();
    if (kind >= sizeof...(Kinds)) throw BadFrame();
    boost::mp11::mp_with_index<sizeof...(Kinds)>(
        kind, [&](auto index) { this->get(message.template emplace<index>()); });
  }
  void get(Record auto& record) {
    boost::pfr::for_each_field(record, [this](auto& field) { this->get(field); });
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw BadFrame();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

template <class Message>
void encode(const Message& message, std::string& out) {
  const std::size_t start = out.size();
  Writer writer(out);
  writer.put(Length{0});
  writer.put(message);
  const Length length =
      boost::endian::native_to_little(static_cast<Length>(out.size() - start - sizeof(Length)));
  std::memcpy(&out[start], &length, sizeof length);
}

template <class Message>
void Decoder<Message>::feed(std::string_view bytes) {
  buffer_.erase(0, consumed_).append(bytes);
  consumed_ = 0;
}

template <class Message>
std::optional<Message> Decoder<Message>::next() {
  const std::string_view rest = std::string_view(buffer_).substr(consumed_);
  if (rest.size() < sizeof(Length)) return std::nullopt;
  const auto length = Reader(rest).read<Length>();
  if (length > kLargestFrame) throw BadFrame();
  if (rest.size() - sizeof(Length) < length) return std::nullopt;
  consumed_ += sizeof(Length) + length;
  Reader reader(rest.substr(sizeof(Length), length));
  auto message = reader.read<Message>();
  if (!reader.at_end()) throw BadFrame();
  return message;
}

template void encode(const ToAgent&, std::string&);
template void encode(const ToDriver&, std::string&);
template void encode(const ToKeeper&, std::string&);
template void encode(const FromKeeper&, std::string&);
template void encode(const ToReceiver&, std::string&);
template void encode(const Layout&, std::string&);
template class Decoder<ToReceiver>;
template class Decoder<Layout>;
template class Decoder<ToAgent>;
template class Decoder<ToDriver>;
template class Decoder<ToKeeper>;
template class Decoder<FromKeeper>;

}  // namespace winnow::protocol
