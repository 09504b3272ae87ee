"""What can go wrong in saving and resuming. Each `category` is a stable identifier."""

from typing import Any

from .protocol import RunStatus


class CategorisedError(Exception):
    category: str

    def __reduce__(self) -> tuple[Any, ...]:
        # By default a copy is made by calling __init__ with the message, which the subclasses don't take.
        return _restore, (type(self), self.args), self.__dict__


def _restore(cls: type[CategorisedError], args: tuple[Any, ...]) -> CategorisedError:
    return cls.__new__(cls, *args)


class CheckpointError(CategorisedError):
    """The base of every error in this module."""


class CheckpointNotFound(CheckpointError):
    category = "checkpoint_not_found"

    def __init__(self, invocation_id: str, reason: str = "the store has no such run") -> None:
        super().__init__(f"can't resume {invocation_id!r}: {reason}")
        self.invocation_id = invocation_id


class CheckpointResumeRefused(CheckpointError):
    """The run is not waiting for this resume. `status` says what it is, and is None if it is not stored."""

    category = "checkpoint_resume_refused"

    def __init__(self, invocation_id: str, status: RunStatus | None, reason: str) -> None:
        super().__init__(f"can't resume {invocation_id!r}: {reason}")
        self.invocation_id = invocation_id
        self.status = status


class SuspensionRecordInvalid(CheckpointResumeRefused):
    """A signal was given to a run that is not suspended, or that waits for another."""

    category = "suspension_record_invalid"


class SuspensionResumePayloadInvalid(CheckpointError):
    """The payload does not fit the state. The run stays suspended."""

    category = "suspension_resume_payload_invalid"

    def __init__(self, invocation_id: str, reason: str, fields: list[str]) -> None:
        super().__init__(f"can't resume {invocation_id!r}: {reason}")
        self.invocation_id = invocation_id
        self.fields = fields


class SuspensionPersistenceFailed(CheckpointError):
    """The run could not be stored as suspended, so it failed. The store's own error is the `__cause__`."""

    category = "suspension_persistence_failed"

    def __init__(self, invocation_id: str, reason: str) -> None:
        super().__init__(f"can't suspend run {invocation_id!r}: {reason}")
        self.invocation_id = invocation_id


class CheckpointSaveFailed(CheckpointError):
    """Ends the run at once. The store's own error is the `__cause__`."""

    category = "checkpoint_save_failed"

    def __init__(self, invocation_id: str, cause: BaseException) -> None:
        super().__init__(f"can't save run {invocation_id!r}: {cause}")
        self.invocation_id = invocation_id
        self.__cause__ = cause


class CheckpointRecordInvalid(CheckpointError):
    category = "checkpoint_record_invalid"

    def __init__(self, invocation_id: str, message: str) -> None:
        super().__init__(f"the record of run {invocation_id!r} can't be used: {message}")
        self.invocation_id = invocation_id


class CheckpointRecordCorrupt(CheckpointRecordInvalid):
    """The stored bytes of one run are not the ones that were saved."""


class CheckpointStateMigrationMissing(CheckpointError):
    category = "checkpoint_state_migration_missing"

    def __init__(
        self,
        *args: object,
        from_version: str,
        to_version: str,
        registered_migrations_count: int,
        registry_description: str,
    ) -> None:
        super().__init__(*args)
        self.from_version = from_version
        self.to_version = to_version
        self.registered_migrations_count = registered_migrations_count
        self.registry_description = registry_description


class CheckpointStateMigrationChainAmbiguous(CheckpointError):
    category = "checkpoint_state_migration_chain_ambiguous"

    def __init__(self, *args: object, from_version: str | None = None, to_version: str | None = None) -> None:
        super().__init__(*args)
        self.from_version = from_version
        self.to_version = to_version


class CheckpointStateMigrationFailed(CheckpointError):
    category = "checkpoint_state_migration_failed"

    def __init__(self, *args: object, from_version: str, to_version: str) -> None:
        super().__init__(*args)
        self.from_version = from_version
        self.to_version = to_version


class CheckpointValueRefused(CheckpointError):
    category = "checkpoint_value_refused"

    def __init__(self, field_name: str, reason: str) -> None:
        super().__init__(f"field {field_name!r} would not come back the same from JSON: {reason}")
        self.field_name = field_name


class CheckpointRunClaimed(CheckpointError):
    category = "checkpoint_run_claimed"

    def __init__(self, invocation_id: str) -> None:
        super().__init__(f"run {invocation_id!r}, or a resume of it, is being run by someone else right now")
        self.invocation_id = invocation_id


class CheckpointClaimLost(CheckpointError):
    category = "checkpoint_claim_lost"

    def __init__(self, invocation_id: str, reason: str) -> None:
        super().__init__(f"run {invocation_id!r} may no longer write: {reason}")
        self.invocation_id = invocation_id


class CheckpointStoreError(CheckpointError):
    """The database as a whole failed. The subclasses name the usual causes."""

    category = "checkpoint_store_error"


class CheckpointStoreForeign(CheckpointStoreError):
    category = "checkpoint_store_foreign"


class CheckpointStoreTooNew(CheckpointStoreError):
    category = "checkpoint_store_too_new"


class CheckpointStoreCorrupt(CheckpointStoreError):
    category = "checkpoint_store_corrupt"


class CheckpointStoreFull(CheckpointStoreError):
    category = "checkpoint_store_full"


class CheckpointStoreReadOnly(CheckpointStoreError):
    category = "checkpoint_store_read_only"


class CheckpointStoreUnavailable(CheckpointStoreError):
    category = "checkpoint_store_unavailable"
