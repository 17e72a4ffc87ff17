// Sweeps from the text that users write, and answers to queries as plain values.
#pragma once

#include <string>
#include <vector>

#include "config/toml.h"
#include "run/load_sweep.h"
#include "store/reader.h"

namespace winnow::test {

inline config::Sweep sweep_of(const std::string& toml) {
  return config::read_sweep(config::parse_toml(toml, "sweep.toml"), {"sweep", "/work"});
}

inline run::LoadedSweep load_text(const std::string& toml, const std::string& directory) {
  return {sweep_of(toml), {directory}, "/work"};
}

inline std::vector<List> rows_of(store::Reader& reader, const std::string& sql) {
  struct Sink final : store::RowSink {
    void start(const std::vector<std::string>& /*columns*/) override {}
    void add(const List& row) override { rows.push_back(row); }
    std::vector<List> rows;
  } sink;
  reader.sql(sql, sink);
  return sink.rows;
}

}  // namespace winnow::test
