# Snakemake loads this beside any other profile.
keep-going: true
rerun-incomplete: true
show-failed-logs: true
# The workflow holds a lock of its own, which ends with the process; Snakemake's would outlive a killed run.
nolock: true
# The default scheduler starts a solver for every choice, and checksums of inputs are in the outputs already.
scheduler: greedy
max-checksum-file-size: 0
