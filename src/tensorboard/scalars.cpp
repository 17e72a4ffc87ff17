#include "tensorboard/scalars.h"

#include <fmt/core.h>

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

#include "base/number.h"
#include "tensorboard/fields.h"

namespace winnow::tensorboard {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;

constexpr auto kVarint = protozero::pbf_wire_type::varint;
constexpr auto kNested = protozero::pbf_wire_type::length_delimited;
constexpr auto kFixed32 = protozero::pbf_wire_type::fixed32;

double widen(float value) {
  return parse_float(fmt::format("{}", value)).value_or(value);
}

template <class Number>
std::optional<Number> only_number(std::string_view bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

// The number is in the raw content, or in the packed list of its type.
std::optional<double> read_tensor(pbf_reader tensor) {
  std::int64_t type = 0;
  std::string_view bytes;
  std::optional<double> integer;
  while (tensor.next()) {
    const std::uint32_t field = tensor.tag();
    if (tensor.tag_and_type() == tag_and_type(tensor::kType, kVarint)) {
      type = tensor.get_int64();
    } else if (!tensor.has_wire_type(kNested)) {
      tensor.skip();
    } else if (field == tensor::kInt32s || field == tensor::kInt64s) {
      const auto list = tensor.get_packed_int64();
      if (list.size() == 1) integer = static_cast<double>(list.front());
    } else if (const auto view = tensor.get_view();
               field >= tensor::kContent && field <= tensor::kDoubles) {
      bytes = {view.data(), view.size()};
    }
  }
  if (type == tensor::kFloat) {
    const auto number = only_number<float>(bytes);
    return number ? std::optional(widen(*number)) : std::nullopt;
  }
  if (type == tensor::kDouble) return only_number<double>(bytes);
  if (type == tensor::kInt32 && !integer) return only_number<std::int32_t>(bytes);
  if (type == tensor::kInt64 && !integer) return only_number<std::int64_t>(bytes);
  return integer;
}

void read_value(pbf_reader entry, std::vector<Scalar>& scalars) {
  std::string tag;
  std::optional<double> number;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case tag_and_type(value::kTag, kNested): tag = entry.get_string(); break;
      case tag_and_type(value::kSimple, kFixed32): number = widen(entry.get_float()); break;
      case tag_and_type(value::kTensor, kNested): number = read_tensor(entry.get_message()); break;
      default: entry.skip();
    }
  }
  if (number) scalars.push_back({std::move(tag), 0, *number});
}

std::vector<Scalar> read_event(pbf_reader message) {
  std::vector<Scalar> scalars;
  std::int64_t step = 0;
  while (message.next()) {
    if (message.tag_and_type() == tag_and_type(event::kStep, kVarint)) {
      step = message.get_int64();
    } else if (message.tag_and_type() == tag_and_type(event::kSummary, kNested)) {
      for (pbf_reader values = message.get_message(); values.next(summary::kValue, kNested);)
        read_value(values.get_message(), scalars);
    } else {
      message.skip();
    }
  }
  for (Scalar& scalar : scalars) scalar.step = step;
  return scalars;
}

}  // namespace

std::optional<std::vector<Scalar>> read_scalars(std::string_view record) {
  try {
    return read_event({record.data(), record.size()});
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace winnow::tensorboard
