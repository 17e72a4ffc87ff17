#include "run/run_log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

namespace winnow::run {

RunLog::RunLog(const std::string& path) {
  constexpr std::size_t kLargestFile = 480'000;
  try {
    logger_ = std::make_shared<spdlog::logger>(
        "winnow", std::make_shared<spdlog::sinks::rotating_file_sink_st>(path, kLargestFile, 1));
  } catch (const spdlog::spdlog_ex&) {
    return;
  }
  logger_->set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %v");
  logger_->set_error_handler([](const std::string& /*problem*/) {});
  logger_->flush_on(spdlog::level::info);
}

void RunLog::write(const std::string& text) {
  if (logger_) logger_->log(spdlog::level::info, spdlog::string_view_t(text));
}

}  // namespace winnow::run
