"""Has TensorBoard's writers pass their scalars on in time, and tells winnow where those go."""

import os

from winnow_reports import notify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MODULES = ("tensorboard.summary.writer.event_file_writer", "tensorboardX.event_file_writer")
_FLUSH_SECONDS = 0.05  # SIGTERM leaves no time to flush.


def attach(module: "Any") -> None:
    begin = module.EventFileWriter.__init__

    def begin_for_trial(
        writer: "Any",
        logdir: "Any",
        max_queue_size: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        is_own = _is_own(os.path.realpath(str(logdir)))
        if not is_own:
            # Otherwise two trials that start within a second could write one file.
            filename_suffix += ".trial" + os.environ["WINNOW_TRIAL"]
        begin(writer, logdir, max_queue_size, min(flush_secs, _FLUSH_SECONDS), filename_suffix)
        _flush_at_exit(writer)
        path = getattr(getattr(writer, "_ev_writer", writer), "_file_name", "")
        if not is_own and os.path.exists(path):
            notify(2, "events", os.path.abspath(path))

    module.EventFileWriter.__init__ = begin_for_trial


def _is_own(folder: str) -> bool:
    """Returns whether winnow looks there anyway, or does not look at all."""
    if "WINNOW_TRIAL" not in os.environ:
        return True
    own = [os.environ.get("WINNOW_DIR"), os.environ.get("WINNOW_PROJECT_COPY")]
    return any((folder + "/").startswith(os.path.realpath(one) + "/") for one in own if one)


def _flush_at_exit(writer: "Any") -> None:
    """A script that never closes its writer would lose its last points."""
    import atexit
    from contextlib import suppress

    owner = os.getpid()

    def flush() -> None:
        if os.getpid() == owner:
            with suppress(OSError):  # It may be closed by now.
                writer.flush()

    atexit.register(flush)
