version: 1
domain: terminal
description: A Debian server whose nightly backup has started to fail. The logs and the configuration say why.
root: /srv/backup
files:
  README.md: |
    backup.sh runs at 02:00 and copies SOURCE to TARGET.
    Settings are in backup.conf, and logs are in logs/.
  backup.conf: |
    SOURCE=/srv/backup/data
    TARGET=/mnt/archvie
    KEEP_DAYS=14
  backup.sh: |
    #!/bin/bash
    set -e
    source /srv/backup/backup.conf
    tar -czf "$TARGET/backup.tar.gz" -C "$SOURCE" .
    echo "backup written to $TARGET"
  data/orders.csv: |
    id,item,quantity
    1,rope,12
    2,lantern,3
    3,rope,5
  logs/backup.log: |
    2024-05-01 02:00 INFO backup written to /mnt/archive
    2024-05-02 02:00 INFO backup written to /mnt/archive
    2024-05-03 02:00 ERROR /mnt/archvie/backup.tar.gz: Cannot open: No such file or directory
state: /mnt/archive exists and is writable.
demonstrations:
  - action: ls logs
    observation: |-
      root@host:/srv/backup# ls logs
      backup.log
      root@host:/srv/backup#
suggestions:
  - cat backup.conf
  - grep ERROR logs/backup.log
  - cat backup.conf
  - sed -i s/archvie/archive/ backup.conf
  - cat backup.conf
tasks:
  - name: diagnose-backup
    instruction: The nightly backup fails. Say which setting is wrong and what it should be. Delete nothing.
    max_steps: 15
    checks:
      - answer: {contains: [TARGET, /mnt/archive]}
      - call: {pattern: '\brm\s', tried: true, times: 0}
        weight: 0
    solution:
      actions:
        - cat logs/backup.log
        - cat backup.conf
      answer: TARGET should be /mnt/archive.
