"""Each exception has winnow's message, and stands for one of its exit codes."""


class Error(Exception):
    """Is the base of all of winnow's exceptions."""


class GaveUp(Error):
    """The sweep has no result, or it gave up, as after too many failures."""


class InputError(Error, ValueError):
    """The sweep's definition is wrong, or does not suit the results that are there."""


class StoreError(Error):
    """The sweep directory cannot be used. The results that it had are intact."""


class Busy(Error):
    """Another process is running this sweep."""


def error_for(exit_code: int, message: str) -> Error:
    kinds = {1: GaveUp, 2: InputError, 3: StoreError, 4: Busy}
    return kinds.get(exit_code, Error)(message or f"winnow ended with code {exit_code}")
