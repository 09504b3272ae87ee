"""Words the causes about a fan-out under way, for the source check and the dry run alike."""

from statepin.model.location import Location
from statepin.store.records import FanOut
from statepin.store.verify.verdict import FIELD_RETYPED, NODE_CHANGED, Cause, Impact


def not_validated(fan_out: FanOut) -> Cause:
    """Says that a fan-out's stored results couldn't be checked."""
    message = f"the stored results of the fan-out `{'/'.join(fan_out.path)}` were not validated"
    return Cause(FIELD_RETYPED, Impact.UNDECIDED, message, in_loading=True)


def no_longer_a_fan_out(fan_out: FanOut, place: Location | None = None) -> Cause:
    """Says that a thread stopped inside a node which is no longer a fan-out."""
    message = (
        f"it stopped inside `{fan_out.path[-1]}`, which is no longer a fan-out, so the resume is refused"
    )
    return Cause(NODE_CHANGED, Impact.FAILS, message, place, in_loading=True)
