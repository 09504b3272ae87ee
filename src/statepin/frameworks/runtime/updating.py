"""How statepin_runtime applies updates."""

from dataclasses import replace

from statepin.frameworks.openarmature import updating

UPDATING = replace(updating.UPDATING, rebuilds_by_alias=False)
