// Lets another program drive a search and its early stopping, one line at a time:
//
//     ask                      answers with the parameters as JSON; they count from 0
//     tell N LOSS...           "fail" in place of the losses for a failure
//     recall LOSS JSON         a result of an earlier run
//     report N STEP LOSS       answers "stop" or "go"
//     time                     answers with the CPU seconds that the search has taken
//     new TOML                 starts over with this sweep file, in which ";" ends a line
#include <fmt/core.h>

#include <ctime>
#include <iostream>
#include <set>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "config/sweep.h"
#include "config/toml.h"
#include "search/search.h"

namespace winnow {
namespace {

class Study {
 public:
  explicit Study(const std::string& toml)
      : sweep_(config::read_sweep(config::parse_toml(toml, "sweep.toml"), {"sweep", "/"})),
        search_(sweep_.space, sweep_.search),
        early_stop_(
            search::make_early_stop(sweep_.early_stop.value_or(search::EarlyStopSettings()))) {}

  std::string ask() {
    const std::clock_t began = std::clock();
    std::optional<search::Proposal> proposal;
    while (!proposal && search_.remaining() > 0) {
      proposal = search_.next([this](const Digest& key) { return !tried_.insert(key).second; });
    }
    spent_ += std::clock() - began;
    curves_.emplace_back();
    return to_json(asked_.emplace_back(proposal.value_or(search::Proposal()).params));
  }

  void tell(std::size_t number, Losses losses) {
    using Kind = search::Result::Kind;
    const Kind kind = losses.empty() ? Kind::kFailed : Kind::kCompleted;
    search_.observe(asked_.at(number), {kind, std::move(losses)});
  }

  void recall(const Value& params, double loss) {
    search_.observe(params.or_empty<Table>(), {search::Result::Kind::kCompleted, {loss}});
  }

  bool report(std::size_t number, double step, double loss) {
    if (!early_stop_->judge({step, loss, loss}, curves_.at(number))) return false;
    search_.observe(asked_.at(number), {search::Result::Kind::kPruned, {loss}, step});
    return true;
  }

  [[nodiscard]] double seconds() const { return static_cast<double>(spent_) / CLOCKS_PER_SEC; }

 private:
  config::Sweep sweep_;
  search::Search search_;
  std::unique_ptr<search::EarlyStop> early_stop_;
  std::set<Digest> tried_;
  std::vector<Table> asked_;
  std::vector<search::Curve> curves_;
  std::clock_t spent_ = 0;
};

void serve() {
  std::unique_ptr<Study> study;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.starts_with("new "))
      study = std::make_unique<Study>(replace_all(line.substr(4), ";", "\n"));
    ensure(study != nullptr, "the first line is \"new\"");
    std::vector<double> numbers;
    for (const std::string_view word : split(line, ' ')) {
      if (const auto number = parse_float(word)) numbers.push_back(*number);
    }
    const auto trial = [&] { return static_cast<std::size_t>(numbers.at(0)); };
    if (line == "ask") std::cout << study->ask() << '\n';
    if (line.starts_with("recall "))
      study->recall(parse_json(split(line, ' ').back()).value_or(Value()), numbers.at(0));
    if (line == "time") std::cout << study->seconds() << '\n';
    if (line.starts_with("tell ")) study->tell(trial(), {numbers.begin() + 1, numbers.end()});
    if (line.starts_with("report "))
      std::cout << (study->report(trial(), numbers.at(1), numbers.at(2)) ? "stop\n" : "go\n");
  }
}

}  // namespace
}  // namespace winnow

int main() {
  try {
    winnow::serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
