#include "target.h"
#include "tensorboard/records.h"
#include "tensorboard/scalars.h"

// A mutation would break a record's checksum, so the input is also read as a record's content.
void winnow::fuzz(std::string_view input) {
  std::string file;
  tensorboard::append_record(input, file);
  file += input;
  tensorboard::RecordReader reader;
  std::size_t records = 0;
  const auto read_at = [&](Bytes offset, Bytes size) {
    return file.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  };
  const auto visit = [&](std::string_view content, Bytes /*offset*/) {
    ensure(records++ > 0 || content == input, "a record reads as it was written");
    tensorboard::read_scalars(content);
  };
  while (reader.read_some(read_at, std::ssize(file), visit))
    ensure(reader.offset() <= std::ssize(file), "the reader stays in the file");
  ensure(records > 0, "the first record is read");
}
