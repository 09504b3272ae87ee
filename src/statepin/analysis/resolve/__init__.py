"""An abstract interpreter that infers what a name or an expression may stand for, across modules."""
