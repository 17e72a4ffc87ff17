#include "tensorboard/event_writer.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "tensorboard/fields.h"
#include "tensorboard/records.h"

namespace winnow::tensorboard {
namespace {

using protozero::pbf_writer;

// The numbers in this file that have no name are fields of the messages in TensorBoard's
// plugins/hparams/api.proto and plugin_data.proto. Each comment names the message.
std::string field(std::uint32_t number, std::string_view content) {
  std::string bytes;
  pbf_writer(bytes).add_bytes(number, content.data(), content.size());
  return bytes;
}

std::string integer_field(std::uint32_t number, std::int64_t content) {
  std::string bytes;
  pbf_writer(bytes).add_int64(number, content);
  return bytes;
}

std::string real_field(std::uint32_t number, double content) {
  std::string bytes;
  pbf_writer(bytes).add_double(number, content);
  return bytes;
}

// This is a google.protobuf.Value.
std::string encode(const Value& param) {
  if (const auto number = param.number()) return real_field(2, *number);
  if (const bool* flag = param.get<bool>()) return integer_field(4, *flag ? 1 : 0);
  return field(3, to_text(param));
}

}  // namespace

EventWriter::EventWriter(Seconds at) : began_at_(at) {
  append_record(real_field(event::kWallTime, at) + field(event::kFileVersion, "brain.Event:2"),
                bytes_);
}

void EventWriter::add_value(const std::string& message, std::int64_t step, Seconds at) {
  append_record(real_field(event::kWallTime, at) + integer_field(event::kStep, step) +
                    field(event::kSummary, field(summary::kValue, message)),
                bytes_);
}

void EventWriter::add_scalar(std::string_view tag, std::int64_t step, double number, Seconds at) {
  std::string message = field(value::kTag, tag);
  pbf_writer(message).add_float(value::kSimple, static_cast<float>(number));
  add_value(message, step, at);
}

// The content is an HParamsPluginData, in the PluginData of a SummaryMetadata. The tensor is empty.
void EventWriter::add_hparams(std::string_view tag, std::uint32_t kind,
                              const std::string& message) {
  const std::string plugin = field(1, "hparams") + field(2, field(kind, message));
  const std::string empty =
      integer_field(tensor::kType, tensor::kFloat) + field(tensor::kShape, field(2, ""));
  add_value(field(value::kTag, tag) + field(value::kTensor, empty) +
                field(value::kMetadata, field(1, plugin)),
            0, began_at_);
}

// This is an Experiment, with an HParamInfo for each parameter and a MetricInfo for each metric.
void EventWriter::add_experiment(std::span<const Param> params,
                                 std::span<const std::string> metrics) {
  std::string message = real_field(3, began_at_);
  for (const Param& param : params)
    message += field(4, field(1, param.name) + integer_field(4, static_cast<int>(param.type)));
  for (const std::string& metric : metrics) message += field(5, field(1, field(2, metric)));
  add_hparams("_hparams_/experiment", 2, message);
}

// This is a SessionStartInfo.
void EventWriter::add_session_start(const Table& params, const std::string& group) {
  std::string message = field(4, group) + real_field(5, began_at_);
  for (const auto& [name, param] : params)
    message += field(1, field(1, name) + field(2, encode(param)));
  add_hparams("_hparams_/session_start_info", 3, message);
}

// This is a SessionEndInfo.
void EventWriter::add_session_end(SessionStatus status, Seconds at) {
  add_hparams("_hparams_/session_end_info", 4,
              integer_field(1, static_cast<int>(status)) + real_field(2, at));
}

std::string EventWriter::take() {
  return std::exchange(bytes_, {});
}

}  // namespace winnow::tensorboard
