defaults:
  - generalized_official

cost: exponential
