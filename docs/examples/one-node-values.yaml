# No other node could take the pods or meet a budget, so they stop with the machine.
configuration:
  window: ["sun 04:00-05:00"]
  skipDrain: true
