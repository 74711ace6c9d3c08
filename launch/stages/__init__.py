"""Steps that several commands share.

A stage is made from the flags and a `Plan`. It checks its inputs then, before any file is touched,
and declares in the plan its settings, inputs, outputs and progress files.
"""
