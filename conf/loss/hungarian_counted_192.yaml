# With windows for crops of 192 px.
defaults:
  - hungarian_counted

windows: [32, 96, 192]
