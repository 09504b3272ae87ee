"""How statepin_runtime applies updates."""

from statepin.frameworks.openarmature import updating

UPDATING = updating.UPDATING._replace(rebuilds_by_alias=False)
