# Needs `pip install '.[htcondor]'` and a file system that the workers share.
executor: htcondor
jobs: 200
retries: 2
latency-wait: 60
htcondor-jobdir: .snakemake/htcondor
default-resources:
  getenv: "'True'"
  # Its presence has the workflow choose each job's CERN job flavour and memory request; other pools ignore flavours.
  classad_JobFlavour: "'auto'"
