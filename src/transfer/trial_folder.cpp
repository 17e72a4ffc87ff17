#include "transfer/trial_folder.h"

#include "os/files.h"

namespace winnow::transfer {

void prepare_trial_folder(const std::string& folder, AttemptId attempt) {
  if (os::make_folder(folder) || attempt.number > 1 || os::list_folder(folder).empty()) return;
  os::move_aside(folder);
  os::make_folder(folder);
}

}  // namespace winnow::transfer
