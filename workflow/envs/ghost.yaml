# Jobs run the interpreter that runs Snakemake, so there is no need for --use-conda.
channels: [conda-forge, nodefaults]
dependencies: [python>=3.11]
