# For BELFRY_COMMANDS_FILE. A workflow uses one with the target {"type": "command", "name": "echo"}.
echo:
  argv: [cat]

disk-usage:
  argv:
    - sh
    - -c
    - 'echo "$LABEL"; df -P .'
  env:
    LABEL: Disk usage
    LC_ALL: C
  dir: /
  projects: [default, ops]
