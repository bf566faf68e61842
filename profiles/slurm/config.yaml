# Needs `pip install '.[slurm]'`. docs/cluster.md shows how to give an account or a partition.
executor: slurm
jobs: 200
retries: 2
latency-wait: 60
