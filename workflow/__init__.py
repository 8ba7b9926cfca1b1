"""The Snakemake workflow and its launcher."""
