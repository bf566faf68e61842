# The report. The limits keep report.html under 20 MB.
report:
  figures: auto
  bricks: 20
  tracks: 160000
  brick_tracks: 30000
  showers: 1200
  rows: 20000
  hits: 20000
