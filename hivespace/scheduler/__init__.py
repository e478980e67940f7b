"""The scheduler: a state machine without I/O. Records go in, decisions come out.

    ledger      the state, and the table of changes: the only code that alters it
    arbiter     which move is next: a grant, a continuation, a timer
    floor       one turn: step the handler, then commit all that it did or none
    requests    what people and other processes ask for
    settler     what follows from a record: waits end, actors bid, referrals are refused
    scribe      applies changes, and seals them into the hash chain
    machine     the pieces above, wired together
    retrace     the same machine, led by a journal: replay and resume
    outcome     why a run stopped

It reads no clock, no global random, no set order and no `hash()`.
"""
