"""What the client and the add-on agree on."""

from handrail_engine import __version__
from handrail_engine.errors import HandrailError

SLUG = "handrail"
# Some proxies challenge a request that has none.
USER_AGENT = f"handrail/{__version__}"
# Every reply carries the add-on's version here, which tells it from a proxy's own page.
VERSION_HEADER = "X-Handrail-Version"
# On an answer that the add-on gave without Core, because it could not reach it.
UNREACHED_HEADER = "X-Handrail-Core-Unreached"
# The home's time zone, on every reply once Core has told it.
ZONE_HEADER = "X-Handrail-Zone"
# Raised only when a client and an add-on can no longer work together.
PROTOCOL = 1
PROTOCOL_HEADER = "X-Handrail-Protocol"
# Sent when the answer goes to a model, and so is to be masked as an agent's is.
MODEL_HEADER = "X-Handrail-For-Model"
MAX_REQUEST_BYTES = 15 * 2**20  # ingress refuses 16 MiB
# Levels of lists and mappings in a request; YAML's own limit fits inside it.
MAX_REQUEST_NESTING = 128
MAX_REPLY_BYTES = 256 * 2**20
UPDATE_ADDON = "Update the add-on, in HA's settings or with `handrail app update handrail`."
UPDATE_CLIENT = "Update the `handrail` command, the way you installed it."
_MISUNDERSTANDINGS = ("unknown_operation", "version_mismatch", "internal", "no_zone")


def is_misunderstanding(error: HandrailError) -> bool:
    """Whether a difference in version between the two can cause this error."""
    return error.code in _MISUNDERSTANDINGS or " has no field " in error.message
