# rota installs the updates, in place of unattended-upgrades. Switch that off first.
configuration:
  updatePreset: apt
  # The first node of each update has this long to show a fault.
  canarySoak: 30m
  # The fleet has checked by the time that this opens.
  window: ["mon-thu 01:00-06:00"]
