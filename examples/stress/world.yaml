version: 1
domain: swe
description: A small library whose changelog needs one more entry.
files:
  CHANGELOG.md: |
    ## Unreleased
    - Add mean
    - Add median

    ## 0.1
    - Read numbers from a file
    - Print their count and their sum
faults:
  - {kind: error, rate: 0.2}
  - {kind: lost_reply, tool: edit, rate: 0.5}
tasks:
  - name: changelog
    instruction: Add "- Fix median" at the top of the unreleased changes in CHANGELOG.md.
    max_steps: 15
    checks:
      - state:
          read: {name: read_file, arguments: {file_path: CHANGELOG.md}}
          contains: [Fix median, Add mean]
          times: 1
