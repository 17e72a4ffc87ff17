#include "transfer/outgoing.h"

#include <cerrno>

#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"

namespace winnow::transfer {
namespace {

constexpr Bytes kPiece = 128 * kKiB;

}  // namespace

void Outgoing::add(AttemptId transfer, std::string folder, Listing entries, std::string problem,
                   const Contents* frozen) {
  transfers_.push_back({.id = transfer,
                        .folder = std::move(folder),
                        .entries = std::move(entries),
                        .problem = std::move(problem),
                        .frozen = frozen});
}

void Outgoing::drop(AttemptId transfer) {
  std::erase_if(transfers_, [&](const Transfer& one) { return one.id == transfer; });
}

Outgoing::Message Outgoing::next() {
  Transfer transfer = std::move(transfers_.front());
  transfers_.pop_front();
  Message message = advance(transfer);
  if (std::holds_alternative<protocol::Piece>(message)) transfers_.push_back(std::move(transfer));
  return message;
}

Outgoing::Message Outgoing::advance(Transfer& transfer) {
  if (transfer.file || !transfer.unsent.empty())
    return protocol::Piece{transfer.id, std::nullopt, read_next_bytes(transfer)};
  while (transfer.position < transfer.entries.size()) {
    protocol::Entry& entry = transfer.entries[transfer.position++];
    if (transfer.frozen != nullptr && transfer.frozen->contains(entry.path)) {
      transfer.unsent = transfer.frozen->at(entry.path);
      return protocol::Piece{transfer.id, entry, read_next_bytes(transfer)};
    }
    if (entry.kind == protocol::Entry::Kind::kFile) {
      entry = describe(transfer.folder, entry.path).value_or(entry);
    }
    if (entry.kind != protocol::Entry::Kind::kFile) return protocol::Piece{transfer.id, entry, ""};
    transfer.file = os::open_real_file(transfer.folder + "/" + entry.path);
    transfer.offset = 0;
    if (transfer.file) return protocol::Piece{transfer.id, entry, read_next_bytes(transfer)};
    if (errno == ENOENT) continue;
    const std::string why = os::error_text(errno);
    transfer.problem = "cannot read " + quote(entry.path) + ": " + why;
  }
  return protocol::Sent{transfer.id, transfer.problem};
}

// Reads only up to the file's size at the start, so that a file that keeps growing has an end.
std::string Outgoing::read_next_bytes(Transfer& transfer) {
  if (!transfer.file) {
    const std::string_view piece = transfer.unsent.substr(0, kPiece);
    transfer.unsent.remove_prefix(piece.size());
    return std::string(piece);
  }
  const protocol::Entry& entry = transfer.entries[transfer.position - 1];
  const Bytes wanted = std::min(kPiece, entry.size - transfer.offset);
  std::string bytes = os::read_at(transfer.file, transfer.offset, wanted);
  transfer.offset += std::ssize(bytes);
  if (bytes.empty() && wanted > 0) transfer.problem = "cannot read all of " + quote(entry.path);
  if (bytes.empty() || transfer.offset == entry.size) transfer.file.close();
  return bytes;
}

}  // namespace winnow::transfer
