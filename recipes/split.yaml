# The split for dreamenv's own models. It was fixed before any training; changing it makes old figures incomparable.
version: 1
by: source
eval_share: 0.1
eval:
  # Public recordings that are for evaluation only: tau-bench's airline, and WebArena-style runs on real sites.
  - mcp/tau-airline
  - web/*.com
  - web/*.com:*
  # Android has only a few imported apps, so they are divided by name.
  - android/org.totschnig.myexpenses*
train:
  - android/*
held_out_programs: [column, nl, paste, rev, tac]
